// Where the latest machines to become ready spent their time.

import {h} from './dom.js';
import {duration, empty, heading, loading, section, table, when} from './parts.js';

const phases = {queued: 'for a worker, or for its host', cloud: 'for the instance to run', boot: 'for the agent to join', setup: 'for files and setup'};
const names = Object.keys(phases);

export function starts(page) {
  let all;
  page.poll(async call => {
    const {starts = []} = await call('ModelService/ListStarts', {model: page.model});
    all = starts.reverse().map(start => {
      const seconds = names.map(name => parseFloat(start[name]));
      return {...start, seconds, total: seconds.reduce((a, b) => a + b)};
    });
  });

  const median = i => all.map(start => start.seconds[i]).sort((a, b) => a - b)[all.length >> 1];
  const spoken = start => names.map((name, i) => `${name} ${duration(start.seconds[i])}`).join(', ');
  const bar = (start, longest) => h('div', {class: 'bar', role: 'img', title: spoken(start), 'aria-label': spoken(start)},
    names.map((name, i) => h('span', {class: `phase ${name}`, '--share': `${100 * start.seconds[i] / longest}%`})));

  return () => {
    if (!all) return loading();
    if (!all.length) return [heading('Starts'), empty('No machine has become ready yet.')];
    const longest = Math.max(...all.map(start => start.total), 0.001);
    return [
      heading('Starts'),
      section('The median wait', h('ul', {class: 'legend'}, names.map((name, i) =>
        h('li', null, h('span', {class: `phase ${name}`}), h('b', null, `${name}: ${duration(median(i))}`), h('small', {class: 'quiet'}, phases[name]))))),
      section(`The latest ${all.length}`, table(['Machine', 'Pool', 'Added', 'Took', 'Timeline'], all.map(start => [start.machine,
        h('a', {href: page.link('machines', start.machine)}, start.machine), start.pool, when(start.created), duration(start.total), bar(start, longest)]))),
    ];
  };
}
