// Decides when the page is drawn. Whoever changes what it shows calls redraw.

import {render} from './dom.js';

// restFactor is how many times as long as a drawing took the next one waits. So however busy the model is, drawing
// takes at most a fifth of the time.
const restFactor = 4;

let describe = () => [];
let timer = null;
let restUntil = 0;

// show draws what a function describes: now, and after each call of redraw.
export function show(describeScreen) {
  describe = describeScreen;
  drawNow();
}

// redraw gathers the changes of a moment in one drawing.
export function redraw() {
  timer ??= setTimeout(drawNow, restUntil - performance.now());
}

export function drawNow() {
  clearTimeout(timer);
  timer = null;

  const began = performance.now();
  render(document.getElementById('app'), describe());
  const ended = performance.now();
  restUntil = ended + restFactor * (ended - began);
}
