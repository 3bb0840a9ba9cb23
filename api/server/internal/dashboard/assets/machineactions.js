// The controls that act on machines. Each that destroys asks first, and then destroys no more than its question has named.

import {button, form, submitButton} from './controls.js';
import {h} from './dom.js';
import {showNotice} from './notice.js';
import {describeRemovals} from './removals.js';
import {conditionOf} from './status.js';
import {count, nameMachines} from './words.js';

const retryMethod = 'ModelService/RetryMachines';

// maxBatch is the most machines that one call may name.
const maxBatch = 10000;

// canRetry is false for a machine of a stack and for an enlisted host, since Croft does not start those itself.
export const canRetry = machine => conditionOf(machine).tone === 'bad' && !machine.stack && !machine.enlisted;

export function retryButton(page, id) {
  return button('Retry', () => retryOne(page, id), {'aria-label': `Retry ${id}`});
}

async function retryOne(page, id) {
  const request = {model: page.model, machines: [id]};
  const preview = await page.lookUp(retryMethod, {...request, dryRun: true});
  if (!preview) return;

  const removals = preview.destroys ?? [];
  const question = {title: `Start machine ${id} anew?`, consequences: describeRemovals(removals), yes: 'Start anew'};
  await page.change(retryMethod, {...request, shown: {removals}}, {
    question: removals.length > 0 && question,
    done: `Trying machine ${id} again.`,
  });
}

// retryManyButton retries those of some machines that croft machine retry --all would, and always asks.
export function retryManyButton(page, ids) {
  return button(`Retry the ${count(ids.length, 'failed machine')}`, () => retryMany(page, new Set(ids)));
}

async function retryMany(page, wanted) {
  const preview = await page.lookUp(retryMethod, {model: page.model, dryRun: true});
  if (!preview) return;

  const machines = (preview.machines ?? []).filter(id => wanted.has(id)).slice(0, maxBatch);
  if (machines.length === 0) {
    showNotice('warn', 'None of those machines can be retried now.');
    return;
  }
  const chosen = new Set(machines);
  const removals = (preview.destroys ?? []).filter(removal => chosen.has(removal.machine));
  await page.change(retryMethod, {model: page.model, machines, shown: {removals}}, {
    question: {title: `Retry ${nameMachines(machines)}?`, consequences: describeRemovals(removals), yes: 'Retry them'},
    done: `Trying ${count(machines.length, 'machine')} again.`,
  });
}

// nameOf is what the user of a machine calls it.
const nameOf = machine => machine.claim?.name ?? `machine ${machine.id}`;

export function removeButton(page, machine) {
  return button('Remove', () => remove(page, machine), {class: 'danger', 'aria-label': `Remove ${nameOf(machine)}`});
}

async function remove(page, {id, pool, claim}) {
  const method = 'ModelService/RemoveMachines';
  const request = {model: page.model, machines: [id]};
  const preview = await page.lookUp(method, {...request, dryRun: true});
  if (!preview) return;

  const {removals = []} = preview;
  const containers = removals.filter(removal => removal.machine !== id);
  await page.change(method, {...request, shown: {removals}}, {
    question: {
      title: containers.length > 0 ? `Remove machine ${id}, with its ${count(containers.length, 'container')}?` : `Remove machine ${id}?`,
      consequences: [...describeRemovals(removals), pool && !claim && `Pool ${pool} will replace it, if it still wants as many.`],
      yes: 'Remove it',
    },
    done: `Removing machine ${id}.`,
  });
}

// powerButton stops a machine that is on, and starts one that is off.
export function powerButton(page, machine) {
  const name = nameOf(machine);
  const setPower = (action, words) => page.change('ModelService/SetPower', {model: page.model, machines: [machine.id], action}, words);
  const start = () => setPower('start', {done: `Starting ${name}.`});
  const stop = () => setPower('stop', {
    question: {title: `Stop ${name}?`, consequences: ['That ends all that runs on it, and keeps its disk.'], yes: 'Stop it'},
    done: `Stopping ${name}.`,
  });

  const isOff = machine.power === 'off' || machine.instance.status === 'off';
  const isAtRest = ['running', 'off'].includes(machine.instance.status) && !['starting', 'stopping'].includes(machine.power);
  const label = isOff ? 'Start' : 'Stop';
  return button(label, isOff ? start : stop, {'aria-label': `${label} ${name}`, 'aria-disabled': String(!isAtRest)});
}

// extensions are the lengths by which a claim can be extended, in seconds.
const extensions = {'1 hour': 3600, '8 hours': 8 * 3600, '1 day': 24 * 3600, '7 days': 7 * 24 * 3600};

// extendForm returns nothing unless the machine has a claim with an end.
export function extendForm(page, {id, claim}) {
  const extend = fields => page.change('ModelService/ExtendClaim', {model: page.model, machine: id, more: `${fields.more}s`}, {
    done: `Extended ${claim.name}.`,
  });
  return claim?.expires && form({class: 'inline'}, extend,
    h('select', {name: 'more', 'aria-label': `Time to add to ${claim.name}`},
      Object.entries(extensions).map(([label, seconds]) => h('option', {value: seconds}, label))),
    submitButton('Extend', {'aria-label': `Extend ${claim.name}`}));
}
