// A plot of a pool's demand against its machines.

import {h} from './dom.js';
import {count, duration} from './parts.js';

// The plot is drawn in these units, and stretched to the width of its card.
const width = 1000;
const height = 100;

const shortestWindow = 5 * 60;
const longestWindow = 3 * 60 * 60;

// watchSamples keeps the samples of the pools that poolNames returns. It returns a function that draws one pool's.
export function watchSamples(page, poolNames) {
  const byPool = new Map();
  page.poll(async call => {
    for (const pool of poolNames()) {
      const answer = await call('ModelService/ListPoolSamples', {model: page.model, pool}).catch(error => {
        if (error.code !== 'not_found') throw error; // The pool has just been removed.
      });
      byPool.set(pool, answer);
    }
  });
  return pool => byPool.has(pool.name) && plot(pool, byPool.get(pool.name) ?? {});
}

// stepsOf returns samples with their ages in seconds. The last of them holds until now.
function stepsOf({samples = [], now}) {
  const steps = samples.map(({time, waiting = 0, busy = 0, machines = 0}) => (
    {age: (Date.parse(now) - Date.parse(time)) / 1000, busy, demand: busy + waiting, machines}
  ));
  return steps.length ? [...steps, {...steps.at(-1), age: 0}] : [];
}

function plot(pool, answer) {
  const steps = stepsOf(answer);
  const mostJobs = Math.max(0, ...steps.map(step => step.demand));
  const mostMachines = Math.max(0, ...steps.map(step => step.machines));
  const top = Math.max(mostJobs, mostMachines);
  if (top === 0) return null;

  const seconds = Math.min(longestWindow, Math.max(shortestWindow, steps[0].age));
  const x = step => (width * (1 - Math.min(step.age, seconds) / seconds)).toFixed(1);
  const y = value => (height * (1 - value / top)).toFixed(1);
  const line = series => `M${x(steps[0])} ${height}` + steps.map(step => `H${x(step)}V${y(step[series])}`).join('');
  const area = series => `${line(series)}V${height}Z`;

  const summary = `In the last ${duration(seconds)}, pool ${pool.name} has had at most ${count(mostJobs, 'job')} and ${count(mostMachines, 'machine')}.`;
  const key = (series, label) => h('li', null, h('span', {class: `series ${series}`}), label);
  return h('figure', {class: 'demand'},
    h('small', {class: 'quiet'}, top),
    h('svg', {viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: 'none', role: 'img', 'aria-label': summary},
      h('path', {class: 'series waiting', d: area('demand')}),
      h('path', {class: 'series busy', d: area('busy')}),
      h('path', {class: 'series machines', d: line('machines')})),
    h('figcaption', {class: 'quiet'},
      h('small', null, `${duration(seconds)} ago`),
      h('ul', null, key('busy', 'jobs running'), key('waiting', 'jobs waiting'), key('machines', 'machines')),
      h('small', null, 'now')));
}
