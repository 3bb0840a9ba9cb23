// Stacks and their jobs.

import {requestId} from './api.js';
import {h} from './dom.js';
import {Log, badge, button, count, empty, facts, heading, loading, section, table, toneOf, when, worstFirst} from './parts.js';

const jobLink = (page, id) => id && h('a', {href: page.link('jobs', id)}, id);
const stackLink = (page, name) => name && h('a', {href: page.link('stacks', name)}, name);
const jobBadge = job => job.status === 'running' ? badge('running', 'wait') : badge(job.status);
const sums = ({add = 0, change = 0, destroy = 0}) => `${add} to add, ${change} to change, ${destroy} to destroy`;

function jobTable(page, jobs = []) {
  if (!jobs.length) return empty('There are no jobs.');
  return table(['Job', 'Kind', 'Of', 'Status', 'By', 'Created'], jobs.map(job => [job.id,
    jobLink(page, job.id), job.kind, stackLink(page, job.stack) ?? job.template, jobBadge(job), job.createdBy, when(job.created)]).reverse());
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
      table(['Stack', 'Status', 'Template', 'Resources', 'Job'], all.sort(worstFirst(stack => toneOf(stack.status))).map(stack => [stack.name,
        stackLink(page, stack.name), badge(stack.status), stack.template, String(stack.resourceCount ?? 0), jobLink(page, stack.job)]))),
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
    heading(`Stack ${page.id}`, badge(detail.stack.status), h('span', {class: 'quiet'}, detail.stack.template),
      page.operator && h('div', {class: 'inline'}, button('Plan', () => queue(page, 'PlanStack', request, {done: 'Planning.'})))),
    resources('Unrecorded: created, and not in the state', detail.stack.unrecorded), section('Jobs', jobTable(page, jobs)),
    resources('Resources', detail.resources), values('Outputs', outputs), values('Variables', detail.variables),
  ];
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
  let self, plan, settings, asked;
  page.follow('JobService/WatchJob', () => ({id: page.id, after: log.total}), event => {
    self = event.job;
    log.add(event.lines);
    // The plan comes with the job's end, unless the job applies one that was saved.
    if (asked !== self.status) {
      asked = self.status;
      page.load(async call => { ({diff: plan, settingChanges: settings} = (await call('JobService/GetJob', {id: page.id})).job); });
    }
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
    return [
      heading(`Job ${page.id}: ${self.kind}`, jobBadge(self), page.operator && h('div', {class: 'inline'},
        active && button('Cancel', cancel, {class: 'danger'}),
        self.kind === 'plan' && self.status === 'succeeded' && (self.changes?.any || settings) && button('Apply this plan', apply, {class: 'primary'}))),
      self.error && h('p', {class: 'notice bad'}, self.error), self.message && h('p', {class: 'notice wait'}, self.message),
      h('section', {class: 'card'}, facts({
        Stack: stackLink(page, self.stack), Template: self.template, By: self.createdBy, Executor: self.executor, Created: when(self.created), Ended: when(self.ended),
        Changes: self.changes?.any && sums(self.changes),
        Progress: ['apply', 'destroy'].includes(self.kind) && [h('progress', {max: 100, value: percent, 'aria-label': 'Progress'}), ` ${percent}%`],
      })),
      settings && section('Settings of the stack that change', settingTable(settings)),
      plan && section('Plan', diff(plan)),
      section('Log', log.draw(`croft job logs ${page.id}`)),
    ];
  };
}
