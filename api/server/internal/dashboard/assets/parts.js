// The pieces that several views are made of.

import {h} from './dom.js';

// Each tone has a sign as well as a colour. They are in the order of how much they matter.
export const tones = {bad: '✕', warn: '▲', wait: '◐', gone: '○', good: '✓'};

const toneOfStatus = Object.fromEntries(Object.entries({
  bad: 'error missing failed lost locked suspended',
  warn: 'down off degraded paused away',
  wait: 'pending allocating starting scaling rolling applying destroying',
  good: 'started running ready available applied succeeded alive',
}).flatMap(([tone, statuses]) => statuses.split(' ').map(status => [status, tone])));

export const toneOf = status => toneOfStatus[status] ?? 'gone';

export const worstFirst = tone => (a, b) => Object.keys(tones).indexOf(tone(a)) - Object.keys(tones).indexOf(tone(b));

export const sign = tone => h('span', {class: 'sign', 'aria-hidden': 'true'}, tones[tone]);

export const badge = (status, tone = toneOf(status)) => h('span', {class: `badge ${tone}`}, sign(tone), status);

export const count = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;

export const when = time => time && h('time', {datetime: time}, new Date(time).toLocaleString(undefined, {dateStyle: 'short', timeStyle: 'medium'}));

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${(seconds / 60).toFixed(1)} min`;
}

export const empty = text => h('p', {class: 'empty'}, text);

export const loading = () => h('p', {class: 'empty', role: 'status'}, 'Loading…');

export const section = (title, ...content) => h('section', {class: 'card', key: title}, h('h2', null, title), content);

export const heading = (title, ...beside) => h('div', {class: 'heading'}, h('h1', null, title), beside);

export const button = (label, onclick, props) => h('button', {type: 'button', onclick, ...props}, label);

// Each of a table's rows is its key, and then its cells. On a phone a row becomes a list.
export function table(columns, rows) {
  return h('table', null,
    h('thead', null, h('tr', null, columns.map(name => h('th', {scope: 'col'}, name)))),
    h('tbody', null, rows.map(([key, ...cells]) => h('tr', {key}, cells.map((cell, i) => h('td', {'data-label': cell ? columns[i] : undefined}, cell))))));
}

export function facts(pairs) {
  return h('dl', null, Object.entries(pairs).filter(([, value]) => value).map(([name, value]) => h('div', {key: name}, h('dt', null, name), h('dd', null, value))));
}

// form hands submit the values of its fields.
export function form(props, submit, ...fields) {
  return h('form', {...props, onsubmit: event => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  }}, fields);
}

// A Log keeps the latest lines. Its box stays at the end unless the reader has scrolled away.
export class Log {
  static most = 2000;
  lines = [];
  total = 0;

  add(lines = []) {
    this.lines = this.lines.concat(lines.map(line => ({...line, key: this.total++})).filter(line => line.level !== 'debug')).slice(-Log.most);
  }

  draw(command) {
    if (!this.lines.length) return empty('Nothing has been printed.');
    return [
      this.lines.length === Log.most && h('p', {class: 'quiet'}, `These are the last ${count(Log.most, 'line')}. For all: `, h('code', null, command)),
      h('div', {class: 'log', tabindex: 0, role: 'log', 'aria-label': 'Log', 'aria-live': 'off'}, h('div', null, this.lines.map(line =>
        h('div', {key: line.key, class: line.level},
          h('span', {class: 'quiet'}, `${new Date(line.time).toLocaleTimeString('en-GB')} ${['warning', 'error'].includes(line.level) ? line.level : line.source} `), line.text)))),
    ];
  }
}
