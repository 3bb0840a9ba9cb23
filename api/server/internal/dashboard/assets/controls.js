// Buttons and forms. One press is one action, and a control shows that its action is under way.

import {h} from './dom.js';

// button runs an action, which may be asynchronous. With the prop aria-disabled it does nothing. Unlike a button that is
// disabled, it then keeps the focus.
export function button(label, action, props) {
  return h('button', {type: 'button', onclick: event => runUnlessBusy(event.currentTarget, action), ...props}, label);
}

// form passes the values of its fields to submit. It must have a submitButton.
export function form(props, submit, ...content) {
  const onsubmit = event => {
    event.preventDefault();
    const element = event.currentTarget;
    const fields = Object.fromEntries(new FormData(element));
    runUnlessBusy(element.querySelector('[type=submit]'), () => submit(fields, element));
  };
  return h('form', {...props, onsubmit}, content);
}

// settingForm is a form whose fields show what is stored. Save resolves to whether it has stored their values. If it
// has not, the fields show the stored values again, so that the others do not look saved.
export function settingForm(props, save, ...content) {
  const submit = async (fields, element) => {
    if (!await save(fields)) element.reset();
  };
  return form(props, submit, content);
}

export const submitButton = (label, props) => h('button', {type: 'submit', ...props}, label);

async function runUnlessBusy(control, action) {
  if (control.ariaBusy === 'true' || control.ariaDisabled === 'true') return;
  control.ariaBusy = 'true';
  try {
    await action();
  } finally {
    control.ariaBusy = null;
  }
}

// ignoreRepeatedPresses drops the second click of a double click on a button, and the repeats of a held Enter key. The
// first press may have ended by then, and have put another button in its place.
export function ignoreRepeatedPresses() {
  const ignoreIf = isRepeat => event => {
    if (!isRepeat(event)) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener('click', ignoreIf(event => event.detail > 1 && event.target.closest('button')), {capture: true});
  addEventListener('keydown', ignoreIf(event => event.repeat && event.key === 'Enter'), {capture: true});
}
