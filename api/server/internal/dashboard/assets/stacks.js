// The stacks of a model, and their latest jobs.

import {jobTable} from './jobs.js';
import {card, command, empty, heading, link, loading, long, section, table} from './parts.js';
import {stackGraph} from './stackgraph.js';
import {conditionOfStack, stackBadges, stackMessage} from './stackstatus.js';
import {rankOf} from './tones.js';
import {number} from './words.js';

const maxJobs = 25;

export function stacksView(page) {
  let stacks = null;
  let jobs = [];
  page.poll(async call => {
    const [stackList, jobList] = await Promise.all([
      call('StackService/ListStacks', {model: page.model}),
      call('JobService/ListJobs', {model: page.model, limit: maxJobs}),
    ]);
    stacks = stackList.stacks ?? [];
    jobs = jobList.jobs ?? [];
  });

  return () => {
    if (!stacks) return loading();
    return [
      heading('Stacks'),
      stacks.length === 0 && empty('There are no stacks. Add one with: ', command(page, 'stack add NAME --source DIR')),
      stacks.length > 0 && card('stacks', stackTable(page, stacks)),
      stacks.some(stack => stack.varsFrom) && section('Inputs', stackGraph(page, stacks)),
      jobs.length > 0 && section('Latest jobs',
        jobTable(page, jobs),
        jobs.length === maxJobs && empty('See earlier ones on the page of their stack, or with: ', command(page, 'job list'))),
    ];
  };
}

function stackTable(page, stacks) {
  const rank = stack => rankOf(conditionOfStack(stack).tone);
  return table(stacks.toSorted((a, b) => rank(a) - rank(b)), stack => stack.name, {
    Stack: stack => link(page, 'stacks', stack.name),
    Status: stackBadges,
    Template: stack => stack.template,
    Resources: stack => number(stack.resourceCount ?? 0),
    Job: stack => link(page, 'jobs', stack.job),
    Message: stack => long(stackMessage(stack)),
  });
}
