// Stacks and their jobs.

import {requestId} from './api.js';
import {h} from './dom.js';
import {Log, badge, button, count, empty, facts, heading, loading, section, table, when, worstFirst} from './parts.js';
import {conditionOf, stackGraph} from './stackgraph.js';

const jobLink = (page, id) => id && h('a', {href: page.link('jobs', id)}, id);
const stackLink = (page, name) => name && h('a', {href: page.link('stacks', name)}, name);
const jobBadge = job => job.status === 'running' ? badge('running', 'wait') : badge(job.status);
const sums = ({add = 0, change = 0, destroy = 0}) => `${add} to add, ${change} to change, ${destroy} to destroy`;

const reviewBadge = ({review}) => review && badge(review.status, {'awaiting approval': 'warn', ready: 'wait', applied: 'good'}[review.status] ?? 'gone');
const kindOf = job => job.kind + ({directory: ' of a directory', check: ' for drift', 'auto-apply': ', automatic'}[job.purpose] ?? '');
const stackBadges = stack => [
  badge(stack.status), stack.drifted && [' ', badge('drifted', 'warn')], stack.outdated && !stack.job && [' ', badge('outdated', 'wait')],
];

function jobTable(page, jobs = []) {
  if (!jobs.length) return empty('There are no jobs.');
  return table(['Job', 'Kind', 'Of', 'Status', 'Changes', 'By', 'Created'], jobs.map(job => [job.id,
    jobLink(page, job.id), kindOf(job), stackLink(page, job.stack) ?? job.template,
    job.review?.status === 'awaiting approval' ? reviewBadge(job) : [jobBadge(job), job.behind && [' behind ', jobLink(page, job.behind)]],
    job.changes?.any && sums(job.changes), job.createdBy, when(job.created)]).reverse());
}

// queue starts a job, and goes to its page.
async function queue(page, method, request, words) {
  const response = await page.change(`StackService/${method}`, {model: page.model, requestId: requestId(), ...request}, words);
  if (response) location.hash = page.link('jobs', response.job);
}

export function stacks(page) {
  let all, jobs;
  page.poll(async call => {
    ({jobs} = await call('JobService/ListJobs', {model: page.model, limit: 25}));
    ({stacks: all = []} = await call('StackService/ListStacks', {model: page.model}));
  });
  return () => !all ? loading() : [
    heading('Stacks'),
    h('section', {class: 'card'}, !all.length ? empty('There are no stacks. Add one with: croft stack add') :
      table(['Stack', 'Status', 'Template', 'Resources', 'Job', 'Message'], all.toSorted(worstFirst(stack => conditionOf(stack)[1])).map(stack => [stack.name,
        stackLink(page, stack.name), stackBadges(stack), stack.template, String(stack.resourceCount ?? 0), jobLink(page, stack.job), stack.message]))),
    all.some(stack => stack.varsFrom) && section('Inputs', stackGraph(page, all)),
    section('Latest jobs', jobTable(page, jobs)),
  ];
}

export function stack(page) {
  const request = {model: page.model, stack: page.id};
  let detail, outputs, jobs;
  page.poll(async call => {
    [detail, {outputs}, {jobs}] = await Promise.all(['StackService/GetStack', 'StackService/GetStackOutputs', 'JobService/ListJobs'].map(method => call(method, request)));
  });
  const values = (title, all) => all && section(title, table(['Name', 'Value'], all.map(v => [v.name, v.name, v.json ? h('code', null, v.json) : '(sensitive)'])));
  const resources = (title, all) => all && section(title, table(['Address', 'Id'], all.map((r, i) => [i, h('code', null, r.address), r.id])));
  return () => !detail ? loading() : [
    heading(`Stack ${page.id}`, stackBadges(detail.stack), h('span', {class: 'quiet'}, detail.stack.template),
      (page.operator || page.planner) && h('div', {class: 'inline'}, button('Plan', () => queue(page, 'PlanStack', request, {done: 'Planning.'})))),
    detail.stack.message && h('p', {class: 'notice wait'}, detail.stack.message), policy(detail),
    resources('Unrecorded: created, and not in the state', detail.stack.unrecorded), section('Jobs', jobTable(page, jobs)),
    resources('Resources', detail.resources), values('Outputs', outputs), values('Variables', detail.variables),
    detail.stack.varsFrom && section('Inputs', table(['Variable', 'Stack', 'Output'], Object.entries(detail.stack.varsFrom).sort().map(([name, ref]) =>
      [name, name, stackLink(page, ref.split('.')[0]), ref.split('.')[1]]))),
  ];
}

function policy({stack, version}) {
  const pairs = {
    Commit: version?.commit, Identity: stack.identity, Approvals: stack.approvals, Protected: stack.protect && 'yes', 'Auto-apply': stack.autoApply && 'yes',
    'Open plans': stack.openPlans && 'yes', 'Checked every': stack.checkEvery !== 'never' && stack.checkEvery, 'Read by pools': stack.readByPools?.join(', '),
  };
  return Object.values(pairs).some(Boolean) && h('section', {class: 'card'}, facts(pairs));
}

// A line of a plan has its sign at its start, so its colour only repeats that.
function diff(text) {
  const most = 5000, lines = text.trimEnd().split('\n');
  const toneOfLine = line => ({'+': 'good', '-': 'bad', '~': 'warn', '-/+': 'warn', '+/-': 'warn'})[line.trimStart().split(' ')[0]];
  return h('div', {class: 'diff', tabindex: 0, role: 'group', 'aria-label': 'Plan'},
    lines.slice(0, most).map(line => h('div', {class: toneOfLine(line)}, line || ' ')),
    lines.length > most && h('div', null, `… and ${count(lines.length - most, 'more line')}; see them with: croft job show`));
}

function settingTable(changes) {
  const value = text => text ? h('code', null, text) : '(not set)';
  return table(['Setting', 'Before', 'After'], changes.map(change => [change.name, change.name, value(change.before), value(change.after)]));
}

export function job(page) {
  const log = new Log();
  let self, plan, settings, review, pools, asked;
  const read = async call => {
    const whole = (await call('JobService/GetJob', {id: page.id})).job;
    [plan, settings, review, pools] = [whole.planText ?? whole.diff, whole.settingChanges, whole.review, whole.readByPools];
  };
  page.follow('JobService/WatchJob', () => ({id: page.id, after: log.total}), event => {
    self = event.job;
    log.add(event.lines);
    // The plan comes with the job's end, unless the job applies one that was saved.
    if (asked !== self.status) {
      asked = self.status;
      page.load(read);
    }
  });
  // Others may approve, discard or apply a plan after its job has ended.
  const isOpen = () => ['awaiting approval', 'ready'].includes(review?.status);
  page.poll(async call => isOpen() && await read(call));

  const approve = () => page.change('JobService/ApproveJob', {id: page.id}, {
    done: 'Approved.', question: {text: `Approve this plan for stack ${self.stack}: ${sums(self.changes)}?`, yes: 'Approve the plan'},
  });
  const discard = () => page.change('JobService/DiscardJob', {id: page.id}, {
    done: 'Discarded.', question: {text: 'Discard this plan? Nobody can apply it afterwards.', yes: 'Discard the plan'},
  });
  const cancel = () => page.change('JobService/CancelJob', {id: page.id}, {
    done: `Canceling job ${page.id}.`, question: {text: `Cancel job ${page.id}? What it has done stays in the stack's state.`, yes: 'Cancel the job'},
  });
  const alsoSets = () => settings ? `, and change the stack's ${settings.map(change => change.name).join(', ')}` : '';
  const apply = () => queue(page, 'ApplyPlan', {model: self.model, stack: self.stack, planJob: page.id}, {
    done: 'Applying.', question: {text: `Apply this plan to stack ${self.stack}: ${sums(self.changes)}${alsoSets()}?`, yes: 'Apply'},
  });

  return () => {
    if (!self) return loading();
    const active = ['pending', 'running'].includes(self.status), percent = self.percent ?? 0;
    const isOwn = self.createdBy === page.user, mayEnd = page.operator || (page.planner && isOwn && self.kind === 'plan');
    const approvals = review?.approvedBy ?? [], needed = review?.approvalsNeeded ?? 0;
    const mayApprove = page.operator && review?.status === 'awaiting approval' && !isOwn && !approvals.includes(page.user);
    const mayApply = page.operator && isOpen() && (review.status === 'ready' || approvals.length >= needed) && (self.changes?.any || settings);
    return [
      heading(`Job ${page.id}: ${kindOf(self)}`, jobBadge(self), reviewBadge({review}), h('div', {class: 'inline'},
        mayEnd && active && button('Cancel', cancel, {class: 'danger'}),
        mayEnd && isOpen() && button('Discard', discard, {class: 'danger'}),
        mayApprove && button('Approve', approve, {class: mayApply ? undefined : 'primary'}),
        mayApply && button('Apply this plan', apply, {class: 'primary'}))),
      self.error && h('p', {class: 'notice bad'}, self.error), self.message && h('p', {class: 'notice wait'}, self.message),
      h('section', {class: 'card'}, facts({
        Stack: stackLink(page, self.stack), Template: self.purpose !== 'directory' && self.template, Commit: self.commit, By: self.createdBy, Executor: self.executor, Created: when(self.created), Ended: when(self.ended),
        Changes: self.changes?.any && sums(self.changes), 'Plan of job': jobLink(page, self.planJob),
        Mode: self.options?.destroy ? 'destroy' : self.options?.refreshOnly && 'refresh only',
        'Only the targets': self.options?.targets?.join(', '), 'Asked to replace': self.options?.replace?.join(', '),
        'May replace the machines of': pools?.join(', '),
        Approvals: needed > 0 && isOpen() && `${approvals.length} of ${needed}`, 'Approved by': approvals.join(', '), 'Discarded by': review?.discardedBy,
        Progress: ['apply', 'destroy'].includes(self.kind) && [h('progress', {max: 100, value: percent, 'aria-label': 'Progress'}), ` ${percent}%`],
      })),
      settings && section('Settings of the stack that change', settingTable(settings)),
      plan && section('Plan', diff(plan)),
      section('Log', log.draw(`croft job logs ${page.id}`)),
    ];
  };
}
