// The form that sets a pool's count.

import {settingForm, submitButton} from './controls.js';
import {h} from './dom.js';
import {count, number} from './words.js';

// A pool grows by fewer machines than this without a question. More may be a slip of the finger, and cost money.
const largeGrowth = 10;

// followsDemand is true for a pool with a scale, which has no count to set.
export const followsDemand = pool => pool.kept !== undefined;

// scaleForm returns nothing if the pool cannot be scaled, or not by this user.
export function scaleForm(page, pool) {
  if (!page.isOperator || followsDemand(pool) || pool.status === 'expired') return null;
  return settingForm({class: 'inline actions'}, fields => scale(page, pool, Number(fields.count)),
    h('input', {type: 'number', name: 'count', min: 0, required: true, value: pool.count ?? 0, 'aria-label': `Count of pool ${pool.name}`}),
    submitButton('Scale', {'aria-label': `Scale pool ${pool.name}`}));
}

// scale sends the count that the user saw, so the controller refuses to remove more machines than the user expects.
function scale(page, pool, wanted) {
  const shownCount = pool.count ?? 0;
  return page.change('ModelService/ScalePool', {model: page.model, pool: pool.name, count: wanted, shownCount}, {
    question: questionFor(pool, shownCount, wanted),
    done: `Pool ${pool.name} is to have ${count(wanted, 'machine')}.`,
  });
}

function questionFor(pool, from, to) {
  const title = `Scale pool ${pool.name} from ${number(from)} to ${number(to)}?`;
  if (to - from >= largeGrowth) {
    return {title, consequences: [`That starts ${count(to - from, 'more machine')}, which the cloud may charge for.`], yes: 'Scale up'};
  }
  if (to >= from) return null;

  const consequences = [
    `That removes ${count(from - to, 'machine')}${pool.claimable ? ', as far as they are unclaimed' : ''}.`,
    pool.busy && `The pool has ${count(pool.busy, 'busy machine')}. Those go last, and their work is ended after busy-timeout.`,
  ];
  return {title, consequences, yes: 'Scale down'};
}
