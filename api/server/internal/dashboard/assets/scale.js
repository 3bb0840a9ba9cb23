// The form that sets a pool's count.

import {settingForm, submitButton} from './controls.js';
import {h} from './dom.js';
import {describeRemovals} from './removals.js';
import {count, nameMachines, number} from './words.js';

// A pool grows by fewer machines than this without a question. More may be a slip of the finger, and cost money.
const largeGrowth = 10;

// followsDemand is true for a pool with a scale, which has no count to set.
export const followsDemand = pool => pool.kept !== undefined;

// scaleForm returns nothing if the pool cannot be scaled, or not by this user.
export function scaleForm(page, pool) {
  if (!page.isOperator || followsDemand(pool) || pool.status === 'expired') return null;
  const field = {type: 'number', name: 'count', min: 0, required: true, value: pool.count ?? 0};
  return settingForm({class: 'inline actions'}, fields => scale(page, pool, Number(fields.count)),
    h('input', {...field, 'aria-label': `Count of pool ${pool.name}`}),
    submitButton('Scale', {'aria-label': `Scale pool ${pool.name}`}));
}

// scale sends the count that its question was about, so the controller refuses to remove more machines than that has said.
async function scale(page, pool, wanted) {
  const request = {model: page.model, pool: pool.name, count: wanted};
  const preview = await page.lookUp('ModelService/PreviewScalePool', request);
  if (!preview) return null;

  const {count: shownCount = 0, removals = []} = preview;
  return page.change('ModelService/ScalePool', {...request, shownCount}, {
    question: questionFor(pool, shownCount, wanted, removals),
    done: `Pool ${pool.name} is to have ${count(wanted, 'machine')}.`,
  });
}

function questionFor(pool, from, to, removals) {
  const title = `Scale pool ${pool.name} from ${number(from)} to ${number(to)}?`;
  if (to - from >= largeGrowth) {
    return {title, consequences: [`That starts ${count(to - from, 'more machine')}, which the cloud may charge for.`], yes: 'Scale up'};
  }
  if (to >= from) return null;

  // The containers that go with a machine are in no pool.
  const hosts = removals.filter(removal => removal.pool).map(removal => removal.machine);
  const consequences = [
    `That removes ${count(from - to, 'machine')}${pool.claimable ? ', as far as they are unclaimed' : ''}.`,
    hosts.length > 0 && `As the pool stands now, it loses ${nameMachines(hosts)}.`,
    ...describeRemovals(removals),
  ];
  return {title, consequences, yes: 'Scale down'};
}
