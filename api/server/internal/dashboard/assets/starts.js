// Where the latest machines to become ready spent their time.

import {h} from './dom.js';
import {byPosition, empty, heading, link, loading, section, table, when} from './parts.js';
import {count, duration} from './words.js';

// waitsFor says what a start waits for in each of its phases.
const waitsFor = {
  queued: 'for a worker, or for its host',
  cloud: 'for the instance to run',
  boot: 'for the agent to join',
  setup: 'for files and setup',
};
const phases = Object.keys(waitsFor);

// A duration comes as text, such as "1.5s".
const secondsIn = (start, phase) => parseFloat(start[phase] ?? 0);

const totalOf = start => phases.reduce((sum, phase) => sum + secondsIn(start, phase), 0);

export function startsView(page) {
  let starts = null;
  page.poll(async call => {
    const response = await call('ModelService/ListStarts', {model: page.model});
    starts = (response.starts ?? []).reverse();
  });

  return () => {
    if (!starts) return loading();
    if (starts.length === 0) return [heading('Starts'), empty('No machine has become ready yet.')];
    return [
      heading('Starts'),
      section('The median wait', h('ul', {class: 'legend'}, phases.map(phase => legendItem(starts, phase)))),
      section(`The latest ${count(starts.length, 'start')}`, startTable(page, starts)),
    ];
  };
}

function legendItem(starts, phase) {
  const sorted = starts.map(start => secondsIn(start, phase)).sort((a, b) => a - b);
  const median = sorted[Math.floor(sorted.length / 2)];
  return h('li', null,
    h('span', {class: `phase ${phase}`}),
    h('b', null, `${phase}: ${duration(median)}`),
    h('small', {class: 'quiet'}, waitsFor[phase]));
}

function startTable(page, starts) {
  const longest = Math.max(...starts.map(totalOf), 0.001);
  return table(starts, byPosition, {
    Machine: start => link(page, 'machines', start.machine),
    Pool: start => start.pool,
    Added: start => when(start.created),
    Took: start => h('span', {class: 'figure'}, duration(totalOf(start))),
    Timeline: start => timeline(start, longest),
  });
}

function timeline(start, longest) {
  const inWords = phases.map(phase => `${phase} ${duration(secondsIn(start, phase))}`).join(', ');
  return h('div', {class: 'bar', role: 'img', title: inWords, 'aria-label': inWords},
    phases.map(phase => h('span', {class: `phase ${phase}`, '--share': `${100 * secondsIn(start, phase) / longest}%`})));
}
