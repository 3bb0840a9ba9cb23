// One job: how it stands, its plan, and its live log.

import {h} from './dom.js';
import {changesAnything, isOpen, jobActions} from './jobactions.js';
import {describeChanges, hasPlan, isActive, jobBadge, kindOf, reviewBadge, templateOf} from './jobs.js';
import {Log} from './log.js';
import {card, code, facts, heading, link, loading, long, notice, section, table, textBox, when} from './parts.js';
import {asSentence, count, pairs} from './words.js';

const maxPlanLines = 5000;

// A line of a plan begins with its sign, so its colour only repeats that.
const tonesBySign = new Map([['+', 'good'], ['-', 'bad'], ['~', 'warn'], ['-/+', 'warn'], ['+/-', 'warn']]);

// closedReviews says why a plan cannot be applied.
const closedReviews = {
  applied: 'This plan has been applied.',
  discarded: 'This plan has been discarded.',
  stale: 'The stack has changed since this plan was made, so it cannot be applied. Plan again.',
};

export function jobView(page) {
  const log = new Log();

  // The stream has the job's progress. Only GetJob has its plan and its review.
  let streamed = null;
  let fetched = null;

  page.follow('JobService/WatchJob', () => ({id: page.id, after: log.received}), event => {
    if (streamed?.status !== event.job.status) page.refresh();
    streamed = event.job;
    log.add(event.lines);
  });

  // Others may approve, discard or apply a plan after its job has ended.
  page.poll(async call => {
    if (fetched && !isActive(fetched) && !isOpen(fetched)) return;
    const response = await call('JobService/GetJob', {id: page.id});
    fetched = response.job;
  });

  return () => {
    if (!streamed || !fetched) return loading();
    const {planText, diff, settingChanges, readByPools} = fetched;
    // The end of a job is shown only together with its plan and its review.
    const job = isActive(fetched) && isActive(streamed) ? {...streamed, settingChanges, readByPools} : fetched;
    const plan = planText ?? diff;

    return [
      heading(`Job ${job.id}: ${kindOf(job)}`,
        jobBadge(job),
        job.review && changesAnything(job) && reviewBadge(job.review),
        jobActions(page, job)),
      job.error && notice('bad', job.error),
      job.message && notice('wait', asSentence(job.message)),
      planNotice(page, job),
      card('facts', jobFacts(page, job)),
      settingChanges && section('Settings of the stack that change', settingTable(settingChanges)),
      plan && section('Plan', planBox(job, plan)),
      section('Log', log.draw(code(`croft job logs ${job.id}`))),
    ];
  };
}

function planNotice(page, job) {
  if (hasPlan(job) && !changesAnything(job)) return notice('good', 'No changes. There is nothing to apply.');
  const {status, approvedBy = [], approvalsNeeded = 0} = job.review ?? {};
  if (status === 'awaiting approval' && approvedBy.length < approvalsNeeded && job.createdBy === page.user) {
    return notice('warn', 'This plan is yours, so somebody else must approve it.');
  }
  const whyClosed = closedReviews[job.review?.status];
  return whyClosed && notice('gone', whyClosed);
}

function jobFacts(page, job) {
  const {destroy, refreshOnly, targets, replace} = job.options ?? {};
  const {approvedBy = [], approvalsNeeded = 0, discardedBy} = job.review ?? {};
  const percent = job.percent ?? 0;
  const changesResources = job.kind === 'apply' || job.kind === 'destroy';

  return facts({
    'Stack': link(page, 'stacks', job.stack),
    'Changes': hasPlan(job) && describeChanges(job.changes),
    'Progress': changesResources && [h('progress', {max: 100, value: percent, 'aria-label': 'Progress'}), ` ${percent}%`],
    'Mode': (destroy && 'destroy') || (refreshOnly && 'refresh only'),
    'Only the targets': targets?.join(', '),
    'Asked to replace': replace?.join(', '),
    'Pools that may roll': job.readByPools?.join(', '),
    'Approvals': approvalsNeeded > 0 && isOpen(job) && `${approvedBy.length} of ${approvalsNeeded}`,
    'Approved by': approvedBy.join(', '),
    'Discarded by': discardedBy,
    'Plan of job': link(page, 'jobs', job.planJob),
    'Template': templateOf(job),
    'Commit': job.commit,
    'Engine': [job.engine?.name, job.engine?.version].filter(Boolean).join(' '),
    'Executor': job.executor,
    'Executor tags': pairs(job.executorTags),
    'Queued': [when(job.created), job.createdBy && ` by ${job.createdBy}`],
    'Started': when(job.started),
    'Ended': when(job.ended),
  });
}

function settingTable(changes) {
  const valueCell = text => text ? long(code(text)) : '(not set)';
  return table(changes, change => change.name, {
    Setting: change => change.name,
    Before: change => valueCell(change.before),
    After: change => valueCell(change.after),
  });
}

function planBox(job, plan) {
  const lines = plan.trimEnd().split('\n');
  const drawLine = line => h('div', {class: tonesBySign.get(line.trimStart().split(' ')[0])}, line || ' ');
  const leftOut = lines.length - maxPlanLines;
  return textBox('Plan',
    lines.slice(0, maxPlanLines).map(drawLine),
    leftOut > 0 && h('div', null, `… and ${count(leftOut, 'more line')}. See all with: croft job show ${job.id}`));
}
