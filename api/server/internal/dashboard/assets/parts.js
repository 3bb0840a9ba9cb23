// The pieces that views are laid out with.

import {h} from './dom.js';

export const heading = (title, ...beside) => h('div', {class: 'heading'}, h('h1', null, title), beside);

// card can take the focus, so that it has somewhere to go when a control in the card goes.
export const card = (key, ...content) => h('section', {class: 'card', key, tabindex: -1}, content);

export const cardHeading = (title, ...beside) => h('div', {class: 'heading'}, h('h2', null, title), beside);

// section is a card with a plain title.
export const section = (title, ...content) => card(title, h('h2', null, title), content);

// actions is a row of controls. In a heading, it stands at the far end.
export const actions = (...controls) => h('div', {class: 'inline actions'}, controls);

export const notice = (tone, ...content) => h('p', {class: `notice ${tone}`}, content);

export const quiet = (...content) => h('span', {class: 'quiet'}, content);

export const empty = (...content) => h('p', {class: 'quiet'}, content);

export const loading = () => h('p', {class: 'quiet', role: 'status'}, 'Loading…');

export const code = text => h('code', null, text);

// long is for a table's cell that may be wider than the screen, such as a message or an id. Only such a cell breaks a word.
export const long = content => content && h('div', {class: 'long'}, content);

// link leads to the view of one thing. Without an id it returns nothing.
export const link = (page, view, id) => id && h('a', {href: page.link(view, id)}, id);

// command shows a command line about the page's model.
export const command = (page, words) => code(`croft ${words} -m ${page.model}`);

export function when(time) {
  return time && h('time', {datetime: time}, new Date(time).toLocaleString(undefined, {dateStyle: 'medium', timeStyle: 'medium'}));
}

// table has a row for each item. Columns maps each heading to a function that returns an item's cell, and keyOf returns
// the key of an item's row. A column with no content is left out. On a phone, each row becomes a list.
export function table(items, keyOf, columns) {
  const filledColumns = Object.entries(columns)
    .map(([name, cellOf]) => ({name, cells: items.map(cellOf)}))
    .filter(column => column.cells.some(Boolean));

  const cell = (name, content) => h('td', {key: name, 'data-label': content ? name : undefined}, content);
  const row = (item, index) => h('tr', {key: keyOf(item, index)}, filledColumns.map(column => cell(column.name, column.cells[index])));
  return h('div', {class: 'table'},
    h('table', null,
      h('thead', null, h('tr', null, filledColumns.map(column => h('th', {key: column.name, scope: 'col'}, column.name)))),
      h('tbody', null, items.map(row))));
}

// byPosition is the keyOf of a table whose items have no id.
export const byPosition = (_, index) => index;

// facts lists labels with their values, and leaves out those that have none.
export function facts(valuesByLabel) {
  const known = Object.entries(valuesByLabel).filter(([, value]) => value);
  return h('dl', null, known.map(([label, value]) => h('div', {key: label}, h('dt', null, label), h('dd', null, value))));
}

// textBox shows lines as they were printed, and can be scrolled by keyboard.
export const textBox = (label, ...content) => h('div', {class: 'text-box', tabindex: 0, role: 'group', 'aria-label': label}, content);
