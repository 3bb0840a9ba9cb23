// The stacks of a model, drawn in layers from left to right. A line goes from each stack to those that take its outputs.

import {h} from './dom.js';
import {conditionOfStack} from './stackstatus.js';
import {sign} from './tones.js';

// These are the sizes of a box and of the gaps, in rem.
const boxWidth = 11;
const boxHeight = 3.2;
const gapAcross = 3;
const gapDown = 0.7;

// sourcesOf names the stacks whose outputs a stack takes.
function sourcesOf(stack) {
  const names = Object.values(stack.varsFrom ?? {}).map(reference => reference.split('.')[0]);
  return [...new Set(names)].sort();
}

// stackGraph leaves out the stacks that neither give nor take an output. Some stack must take one.
export function stackGraph(page, stacks) {
  const sources = new Set(stacks.flatMap(sourcesOf));
  const linked = stacks.filter(stack => sources.has(stack.name) || stack.varsFrom);
  const places = place(linked.sort((a, b) => a.name.localeCompare(b.name)));

  const across = Math.max(...places.map(({x}) => x)) + boxWidth;
  const down = Math.max(...places.map(({y}) => y)) + boxHeight;
  const lines = places.flatMap(to => to.sources.map(from => line(from, to)));
  return h('div', {class: 'graph', role: 'group', 'aria-label': 'Stacks and their inputs'},
    h('div', {'--across': `${across}rem`, '--down': `${down}rem`, '--box-width': `${boxWidth}rem`, '--box-height': `${boxHeight}rem`},
      h('svg', {viewBox: `0 0 ${across} ${down}`, 'aria-hidden': 'true'}, lines),
      places.map(placed => box(page, placed))));
}

// place gives each stack the column after that of its last source, and the next free row there.
function place(stacks) {
  const stacksByName = new Map(stacks.map(stack => [stack.name, stack]));
  const placesByName = new Map();
  const rowsUsed = [];

  function placeOf(stack) {
    if (placesByName.has(stack.name)) return placesByName.get(stack.name);
    const sources = sourcesOf(stack).filter(name => stacksByName.has(name)).map(name => placeOf(stacksByName.get(name)));
    const column = Math.max(-1, ...sources.map(source => source.column)) + 1;
    const row = rowsUsed[column] ?? 0;
    rowsUsed[column] = row + 1;

    const placed = {stack, sources, column, x: column * (boxWidth + gapAcross), y: row * (boxHeight + gapDown)};
    placesByName.set(stack.name, placed);
    return placed;
  }
  return stacks.map(placeOf);
}

function line(from, to) {
  const startX = from.x + boxWidth;
  const startY = from.y + boxHeight / 2;
  const endY = to.y + boxHeight / 2;
  const bend = gapAcross / 2;
  const curve = `M${startX} ${startY}C${startX + bend} ${startY} ${to.x - bend} ${endY} ${to.x} ${endY}`;
  const arrowhead = 'm-.45 -.25l.45 .25l-.45 .25';
  return h('path', {key: `${from.stack.name} ${to.stack.name}`, d: curve + arrowhead});
}

function box(page, {stack, x, y}) {
  const {word, tone} = conditionOfStack(stack);
  const reads = stack.varsFrom ? `, reads ${sourcesOf(stack).join(', ')}` : '';
  const label = `${stack.name}, ${word}${reads}`;
  const props = {key: stack.name, class: `tile ${tone}`, href: page.link('stacks', stack.name), title: label, 'aria-label': label};
  return h('a', {...props, '--x': `${x}rem`, '--y': `${y}rem`}, h('b', null, stack.name), h('span', null, sign(tone), ' ', word));
}
