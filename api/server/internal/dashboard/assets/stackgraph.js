// The stacks of a model, drawn in layers from left to right. A line goes from each stack to those that take its outputs.
import {h} from './dom.js';
import {sign, toneOf} from './parts.js';

// The sizes of a box and of the gaps, in rem.
const width = 11, height = 3.2, gapAcross = 3, gapDown = .7;

export const sourcesOf = stack => [...new Set(Object.values(stack.varsFrom ?? {}).map(ref => ref.split('.')[0]))].sort();

// conditionOf returns the word that matters most about a stack, and its tone.
export function conditionOf(stack) {
  if (stack.status !== 'applied') return [stack.status, toneOf(stack.status)];
  if (stack.drifted) return ['drifted', 'warn'];
  return stack.outdated ? ['outdated', 'wait'] : ['applied', 'good'];
}

// place gives each stack the column after that of its last source, and the next free row there.
function place(stacks) {
  const byName = new Map(stacks.map(stack => [stack.name, stack]));
  const places = new Map(), rowsUsed = [];

  function placeOf(stack) {
    if (places.has(stack.name)) return places.get(stack.name);
    const sources = sourcesOf(stack).filter(name => byName.has(name)).map(name => placeOf(byName.get(name)));
    const column = Math.max(-1, ...sources.map(source => source.column)) + 1;
    const row = rowsUsed[column] ?? 0;
    rowsUsed[column] = row + 1;
    const found = {stack, sources, column, x: column * (width + gapAcross), y: row * (height + gapDown)};
    places.set(stack.name, found);
    return found;
  }
  return stacks.map(placeOf);
}

function line(from, to) {
  const startX = from.x + width, startY = from.y + height / 2, endY = to.y + height / 2, bend = gapAcross / 2;
  const curve = `M${startX} ${startY}C${startX + bend} ${startY} ${to.x - bend} ${endY} ${to.x} ${endY}`;
  const arrowhead = 'm-.45 -.25l.45 .25l-.45 .25';
  return h('path', {key: `${from.stack.name} ${to.stack.name}`, d: curve + arrowhead});
}

function box(page, {stack, x, y}) {
  const [word, tone] = conditionOf(stack), sources = sourcesOf(stack);
  const label = `${stack.name}, ${word}${sources.length ? `, reads ${sources.join(', ')}` : ''}`;
  return h('a', {key: stack.name, class: `tile ${tone}`, href: page.link('stacks', stack.name), title: label, 'aria-label': label, '--x': `${x}rem`, '--y': `${y}rem`},
    h('b', null, stack.name), h('span', null, sign(tone), ' ', word));
}

// stackGraph leaves out the stacks that neither give nor take an output. It returns nothing if no others remain.
export function stackGraph(page, stacks) {
  const read = new Set(stacks.flatMap(sourcesOf));
  const linked = stacks.filter(stack => read.has(stack.name) || stack.varsFrom);
  if (!linked.length) return null;

  const places = place(linked.toSorted((a, b) => a.name.localeCompare(b.name)));
  const across = Math.max(...places.map(at => at.x)) + width, down = Math.max(...places.map(at => at.y)) + height;
  return h('div', {class: 'graph', role: 'group', 'aria-label': 'Stacks and their inputs'},
    h('div', {'--across': `${across}rem`, '--down': `${down}rem`, '--box-width': `${width}rem`, '--box-height': `${height}rem`},
      h('svg', {viewBox: `0 0 ${across} ${down}`, 'aria-hidden': 'true'}, places.flatMap(to => to.sources.map(from => line(from, to)))),
      places.map(at => box(page, at))));
}
