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
  const down = Math.max(...places.flatMap(placed => [placed, ...placed.lanes]).map(({y}) => y)) + boxHeight;
  const lines = places.flatMap(to => to.sources.map(from => line(from, to)));
  return h('div', {class: 'graph', role: 'group', 'aria-label': 'Stacks and their inputs'},
    h('div', {'--across': `${across}rem`, '--down': `${down}rem`, '--box-width': `${boxWidth}rem`, '--box-height': `${boxHeight}rem`},
      h('svg', {viewBox: `0 0 ${across} ${down}`, 'aria-hidden': 'true'}, lines),
      places.map(placed => box(page, placed))));
}

// place gives each stack the column after that of its last source, and the next free row there. A stack whose line
// crosses columns also gets a row in each of those, its lane, so that the line passes behind no box.
function place(stacks) {
  const stacksByName = new Map(stacks.map(stack => [stack.name, stack]));
  const placesByName = new Map();
  const rowsUsed = [];

  function takeRow(column) {
    const row = rowsUsed[column] ?? 0;
    rowsUsed[column] = row + 1;
    return {column, x: column * (boxWidth + gapAcross), y: row * (boxHeight + gapDown)};
  }

  function placeOf(stack) {
    if (placesByName.has(stack.name)) return placesByName.get(stack.name);
    const sources = sourcesOf(stack).filter(name => stacksByName.has(name)).map(name => placeOf(stacksByName.get(name)));
    const column = Math.max(-1, ...sources.map(source => source.column)) + 1;

    const placed = {stack, sources, lanes: [], ...takeRow(column)};
    placesByName.set(stack.name, placed);
    return placed;
  }

  const places = stacks.map(placeOf);
  for (const to of places) {
    for (const from of to.sources) {
      for (let column = from.column + from.lanes.length + 1; column < to.column; column++) from.lanes.push(takeRow(column));
    }
  }
  return places;
}

function line(from, to) {
  const stops = [from, ...from.lanes.filter(lane => lane.column < to.column), to];
  const legs = stops.slice(1).map((stop, index) => leg(stops[index], stop));
  const arrowhead = 'm-.45 -.25l.45 .25l-.45 .25';
  return h('path', {key: `${from.stack.name} ${to.stack.name}`, d: `M${from.x + boxWidth} ${middleOf(from)}${legs.join('')}${arrowhead}`});
}

const middleOf = ({y}) => y + boxHeight / 2;

// leg runs to the end of one column, and curves to the beginning of the next.
function leg(from, to) {
  const bendX = to.x - gapAcross / 2;
  return `H${from.x + boxWidth}C${bendX} ${middleOf(from)} ${bendX} ${middleOf(to)} ${to.x} ${middleOf(to)}`;
}

function box(page, {stack, x, y}) {
  const {word, tone} = conditionOfStack(stack);
  const reads = stack.varsFrom ? `, reads ${sourcesOf(stack).join(', ')}` : '';
  const label = `${stack.name}, ${word}${reads}`;
  const props = {key: stack.name, class: `tile ${tone}`, href: page.link('stacks', stack.name), title: label, 'aria-label': label};
  return h('a', {...props, '--x': `${x}rem`, '--y': `${y}rem`}, h('b', null, stack.name), h('span', null, sign(tone), ' ', word));
}
