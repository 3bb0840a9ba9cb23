// The log of a machine or of a job.

import {h} from './dom.js';
import {empty} from './parts.js';
import {count} from './words.js';

const maxLines = 2000;

const isEngineDebug = line => line.level === 'debug' && line.source === 'engine';

// A Log keeps the latest lines. Its box stays at the end unless the reader has scrolled away.
export class Log {
  // received counts every line, also those that are not kept.
  received = 0;

  #lines = [];

  add(lines = []) {
    const numbered = lines.map((line, index) => ({...line, key: this.received + index}));
    this.received += lines.length;
    this.#lines = this.#lines.concat(numbered.filter(line => !isEngineDebug(line))).slice(-maxLines);
  }

  // draw takes the command that prints the whole log.
  draw(command) {
    if (this.#lines.length === 0) return empty('Nothing has been printed.');
    return [
      this.#lines.length === maxLines && empty(`These are the last ${count(maxLines, 'line')}. See all with: `, command),
      h('div', {class: 'text-box log', tabindex: 0, role: 'log', 'aria-label': 'Log', 'aria-live': 'off'},
        h('div', null, this.#lines.map(drawLine))),
    ];
  }
}

function drawLine({key, time, level, source, text}) {
  const origin = level === 'warning' || level === 'error' ? level : source;
  return h('div', {key, class: level}, h('span', {class: 'quiet'}, `${stampOf(new Date(time))} ${origin} `), text);
}

const dayFormat = new Intl.DateTimeFormat(undefined, {dateStyle: 'medium'});
const clockFormat = new Intl.DateTimeFormat('en-GB', {timeStyle: 'medium'});

// stampOf leaves out the day if that is today.
function stampOf(time) {
  const isToday = time.toDateString() === new Date().toDateString();
  return isToday ? clockFormat.format(time) : `${dayFormat.format(time)} ${clockFormat.format(time)}`;
}
