// The notice at the bottom of the screen, which says how the latest action went.

import {button} from './controls.js';
import {h} from './dom.js';
import {redraw} from './screen.js';

let current = null;

export function showNotice(tone, text) {
  current = {tone, text};
  redraw();
}

export function clearNotice() {
  current = null;
  redraw();
}

export function noticeArea() {
  return h('div', {class: 'toasts', role: 'status'},
    current && h('p', {class: `notice ${current.tone}`}, h('span', null, current.text), button('Dismiss', clearNotice)));
}
