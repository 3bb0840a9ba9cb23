// What several views say of jobs, and how they queue one.

import {newRequestId} from './api.js';
import {h} from './dom.js';
import {empty, link, long, table, when} from './parts.js';
import {badge} from './tones.js';
import {count} from './words.js';

const purposes = {'directory': ' of a directory', 'check': ' for drift', 'auto-apply': ', automatic'};
const reviewTones = {'awaiting approval': 'warn', 'ready': 'wait', 'applied': 'good'};

export const kindOf = job => job.kind + (purposes[job.purpose] ?? '');

// A plan of a directory runs code that is in no template.
export const templateOf = job => job.purpose !== 'directory' && job.template;

export const isActive = job => job.status === 'pending' || job.status === 'running';

// A job that runs is on its way, unlike an instance that does.
export const jobBadge = job => job.status === 'running' ? badge('running', 'wait') : badge(job.status);

export const reviewBadge = review => badge(review.status, reviewTones[review.status] ?? 'gone');

// hasPlan reports whether a job is known to have planned. One without changes may not have done so yet, unless it has succeeded.
export const hasPlan = job => job.changes?.any || (job.status === 'succeeded' && job.kind !== 'import');

export function describeChanges({any, add = 0, change = 0, destroy = 0, import: imports, outputs} = {}) {
  if (!any) return 'no changes';
  const counts = [
    `${add} to add, ${change} to change, ${destroy} to destroy`,
    imports && `${imports} to import`,
    outputs && `${count(outputs, 'output')} to change`,
  ];
  return counts.filter(Boolean).join(', ');
}

// queueJob changes something by a method that returns a job, and goes to that job's page.
export async function queueJob(page, method, request, words) {
  const response = await page.change(method, {model: page.model, requestId: newRequestId(), ...request}, words);
  if (response && !page.isClosed) location.hash = page.link('jobs', response.job);
}

// jobTable takes the oldest job first, as the API sends them, and shows the newest first.
export function jobTable(page, jobs = []) {
  if (jobs.length === 0) return empty('There are no jobs.');
  return table(jobs.toReversed(), job => job.id, {
    Job: job => link(page, 'jobs', job.id),
    Kind: kindOf,
    Stack: job => job.stack !== page.id && link(page, 'stacks', job.stack),
    Template: templateOf,
    Status: job => statusCell(page, job),
    Changes: job => hasPlan(job) && changesCell(job.changes),
    By: job => job.createdBy,
    Queued: job => when(job.created),
    Message: job => long(job.error ?? job.message),
  });
}

// changesCell has the counts as croft job list does, since the words would take too much of a row.
function changesCell(changes = {}) {
  const {any, add = 0, change = 0, destroy = 0} = changes;
  return any ? h('span', {class: 'figure', title: describeChanges(changes)}, `+${add} ~${change} −${destroy}`) : 'none';
}

// Of a plan with changes, it matters more what has become of it than that it was made.
function statusCell(page, job) {
  if (job.review && job.changes?.any) return reviewBadge(job.review);
  if (job.status === 'running' && job.percent) return [jobBadge(job), ` ${job.percent}%`];
  return [jobBadge(job), job.behind && [' behind ', link(page, 'jobs', job.behind)]];
}
