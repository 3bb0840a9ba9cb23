// The buttons that cancel a job, and that approve, discard or apply its plan.

import {button} from './controls.js';
import {describeChanges, isActive, queueJob} from './jobs.js';
import {actions} from './parts.js';
import {capitalize, list} from './words.js';

// isOpen reports whether a job has saved a plan that may yet be applied.
export const isOpen = job => job.review?.status === 'awaiting approval' || job.review?.status === 'ready';

// changesAnything is true also for a plan that changes only the settings of its stack.
export const changesAnything = job => Boolean(job.changes?.any || job.settingChanges);

// jobActions offers only what the job's state and the user's role allow.
export function jobActions(page, job) {
  const isOwn = job.createdBy === page.user;
  const mayEnd = page.isOperator || (page.isPlanner && isOwn && job.kind === 'plan');
  const awaitsDecision = isOpen(job) && changesAnything(job);
  const {status, approvedBy = [], approvalsNeeded = 0} = job.review ?? {};

  const mayApprove = page.isOperator && status === 'awaiting approval' && !isOwn && !approvedBy.includes(page.user);
  // An automatic plan that destroys awaits a person even if its stack asks for no approval. Any operator may apply it.
  const mayApply = page.isOperator && awaitsDecision && (status === 'ready' || approvedBy.length >= approvalsNeeded);

  return actions(
    mayEnd && isActive(job) && button('Cancel', () => cancel(page, job), {class: 'danger'}),
    mayEnd && awaitsDecision && button('Discard', () => discard(page, job), {class: 'danger'}),
    mayApprove && button('Approve', () => approve(page, job), {class: mayApply ? undefined : 'primary'}),
    mayApply && button('Apply this plan', () => apply(page, job), {class: 'primary'}));
}

function cancel(page, job) {
  const changesResources = job.kind === 'apply' || job.kind === 'destroy';
  const consequence = 'What it has done stays in the stack\'s state. A resource that it was creating may be left tainted.';
  return page.change('JobService/CancelJob', {id: job.id}, {
    question: {title: `Cancel job ${job.id}?`, consequences: [changesResources && consequence], yes: 'Cancel the job'},
    done: `Canceling job ${job.id}.`,
  });
}

function discard(page, job) {
  return page.change('JobService/DiscardJob', {id: job.id}, {
    question: {title: 'Discard this plan?', consequences: ['Nobody can apply it afterwards.'], yes: 'Discard the plan'},
    done: 'Discarded.',
  });
}

function approve(page, job) {
  return page.change('JobService/ApproveJob', {id: job.id}, {
    question: {title: `Approve this plan for stack ${job.stack}?`, consequences: describePlan(job), yes: 'Approve the plan'},
    done: 'Approved.',
  });
}

function apply(page, job) {
  return queueJob(page, 'StackService/ApplyPlan', {model: job.model, stack: job.stack, planJob: job.id}, {
    question: {title: `Apply this plan to stack ${job.stack}?`, consequences: describePlan(job), yes: 'Apply'},
    done: 'Applying.',
  });
}

function describePlan({changes, settingChanges, readByPools}) {
  return [
    `${capitalize(describeChanges(changes))}.`,
    settingChanges && `It changes the stack's ${list(settingChanges.map(change => change.name))}.`,
    readByPools && `A new output may replace the machines of pool ${list(readByPools)}.`,
  ];
}
