// The dialog in which a user agrees to an action. At most one question is open.

import {button} from './controls.js';
import {h} from './dom.js';
import {drawNow} from './screen.js';

let current = null;

// ask resolves to whether the user agrees. Title is the question, each of the consequences is a sentence or false, and
// yes is the label of the button that agrees.
export function ask({title, consequences = [], yes}) {
  withdrawQuestion();
  return new Promise(resolve => {
    current = {title, consequences, yes, resolve};
    drawNow();
    document.querySelector('dialog').showModal();
  });
}

// withdrawQuestion answers no to the question that is open, if there is one.
export function withdrawQuestion() {
  answer(false);
}

function answer(agrees) {
  if (!current) return;
  // Closing the dialog gives the focus back to the control that has asked.
  document.querySelector('dialog')?.close();
  current.resolve(agrees);
  current = null;
  drawNow();
}

export function questionDialog() {
  // Escape closes the dialog. The event of a dialog that has gone is about an earlier question.
  const onclose = event => event.target.isConnected && withdrawQuestion();
  return current && h('dialog', {'aria-labelledby': 'question', 'aria-describedby': 'consequences', onclose},
    h('h2', {id: 'question'}, current.title),
    h('div', {id: 'consequences'}, current.consequences.filter(Boolean).map(sentence => h('p', null, sentence))),
    h('div', {class: 'inline'},
      button('Go back', withdrawQuestion),
      button(current.yes, () => answer(true), {class: 'danger'})));
}
