// A plot of a pool's jobs against its machines.

import {h} from './dom.js';
import {followsDemand} from './scale.js';
import {count, duration, number} from './words.js';

// The plot is drawn in these units, and stretched to the width of its card.
const width = 1000;
const height = 100;

// These bound how many seconds the plot covers.
const shortestWindow = 5 * 60;
const longestWindow = 3 * 60 * 60;

// hasDemand is true for a pool whose load the controller samples.
export const hasDemand = pool => followsDemand(pool) || pool.forge !== undefined;

// watchDemand keeps the samples of the pools that getPools returns. It returns a function that draws one pool's plot.
export function watchDemand(page, getPools) {
  const stepsByPool = new Map();
  page.poll(async call => {
    for (const {name} of getPools().filter(hasDemand)) {
      const response = await call('ModelService/ListPoolSamples', {model: page.model, pool: name}).catch(ignoreRemovedPool);
      stepsByPool.set(name, stepsOf(response));
    }
  });

  return pool => {
    if (!hasDemand(pool)) return null;
    // The poll may have run before this pool was known, and the plot should not wait for the next.
    if (!stepsByPool.has(pool.name)) {
      stepsByPool.set(pool.name, []);
      page.refresh();
    }
    return plot(pool, stepsByPool.get(pool.name));
  };
}

function ignoreRemovedPool(error) {
  if (error.code !== 'not_found') throw error;
  return {};
}

// stepsOf returns samples with their ages in seconds. The last of them holds until now.
function stepsOf({samples = [], now}) {
  const steps = samples.map(({time, waiting = 0, busy = 0, machines = 0}) => (
    {age: (Date.parse(now) - Date.parse(time)) / 1000, busy, demand: busy + waiting, machines}
  ));
  return steps.length > 0 ? [...steps, {...steps.at(-1), age: 0}] : [];
}

// plot draws its frame even without steps, so that nothing below it moves when they come.
function plot(pool, steps) {
  const mostJobs = Math.max(0, ...steps.map(step => step.demand));
  const mostMachines = Math.max(0, ...steps.map(step => step.machines));
  const top = Math.max(1, mostJobs, mostMachines);

  const seconds = Math.min(longestWindow, Math.max(shortestWindow, steps[0]?.age ?? 0));
  const x = step => (width * (1 - Math.min(step.age, seconds) / seconds)).toFixed(1);
  const y = value => (height * (1 - value / top)).toFixed(1);
  const line = series => `M${x(steps[0])} ${height}` + steps.map(step => `H${x(step)}V${y(step[series])}`).join('');
  const area = series => `${line(series)}V${height}Z`;

  const peaks = `${count(mostJobs, 'job')} and ${count(mostMachines, 'machine')}`;
  const summary = `In the last ${duration(seconds)}, pool ${pool.name} has had at most ${peaks}.`;
  const legendItem = (series, label) => h('li', null, h('span', {class: `series ${series}`}), label);
  return h('figure', {class: 'demand'},
    h('div', {class: 'axis quiet', 'aria-hidden': 'true'}, h('small', null, number(top)), h('small', null, 0)),
    h('svg', {viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: 'none', role: 'img', 'aria-label': summary},
      steps.length > 0 && [
        h('path', {class: 'series waiting', d: area('demand')}),
        h('path', {class: 'series running', d: area('busy')}),
        h('path', {class: 'series machines', d: line('machines')}),
      ]),
    h('figcaption', {class: 'quiet'},
      h('small', null, `${duration(seconds)} ago`),
      h('ul', null, legendItem('running', 'jobs running'), legendItem('waiting', 'jobs waiting'), legendItem('machines', 'machines')),
      h('small', null, 'now')));
}
