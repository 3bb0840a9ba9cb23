// The machines that the caller has claimed, and the pools from which it can claim more.

import {requestId} from './api.js';
import {h} from './dom.js';
import {condition, describeDestroys} from './fleet.js';
import {badge, button, empty, form, heading, loading, section, table, when} from './parts.js';

// extensions are the lengths by which a claim can be extended, in seconds.
const extensions = {'1 hour': 3600, '8 hours': 28800, '1 day': 86400, '7 days': 604800};

// powerButton stops a machine that is on, and starts one that is off.
export function powerButton(page, machine) {
  const isOff = machine.power === 'off' || machine.instance.status === 'off';
  const [action, label, doing] = isOff ? ['start', 'Start', 'Starting'] : ['stop', 'Stop', 'Stopping'];
  const name = machine.claim?.name ?? `machine ${machine.id}`;
  const canChange = ['running', 'off'].includes(machine.instance.status) && !['starting', 'stopping'].includes(machine.power);

  const change = () => page.change('ModelService/SetPower', {model: page.model, machines: [machine.id], action}, {
    done: `${doing} ${name}.`,
    question: !isOff && {text: `Stop ${name}? That ends all that runs on it, and keeps its disk.`, yes: 'Stop it'},
  });
  return button(label, change, {'aria-label': `${label} ${name}`, disabled: !canChange});
}

// extendForm is only for a claim that has an end.
export function extendForm(page, {id, claim}) {
  const extend = fields => page.change('ModelService/ExtendClaim', {model: page.model, machine: id, more: `${fields.more}s`}, {
    done: `Extended ${claim.name}.`,
  });
  return claim.expires && form({class: 'inline'}, extend,
    h('select', {name: 'more', 'aria-label': `Time to add to ${claim.name}`},
      Object.entries(extensions).map(([label, seconds]) => h('option', {value: seconds}, label))),
    h('button', {'aria-label': `Extend ${claim.name}`}, 'Extend'));
}

// removeMachine asks first, and then removes no more than the question has named.
export async function removeMachine(page, {id, pool, claim}) {
  const method = 'ModelService/RemoveMachines';
  const request = {model: page.model, machines: [id]};
  const planned = await page.rehearse(method, request);
  if (!planned) return;

  const {removals} = planned;
  const replaced = pool && !claim ? ` Pool ${pool} will replace it.` : '';
  await page.change(method, {...request, shown: {removals}}, {
    done: `Removing machine ${id}.`,
    question: {text: `Remove machine ${removals.map(r => r.machine).join(', ')}? ${describeDestroys(removals)}${replaced}`, yes: 'Remove it'},
  });
}

export function claims(page) {
  const machines = new Map();
  // claiming has the pools whose claim is under way, so that a second click makes no second claim.
  const claiming = new Set();
  let status;

  page.follow('ModelService/WatchStatus', () => ({model: page.model}), (event, first) => {
    if (first) machines.clear();
    status = event.status;
    for (const machine of status.machines ?? []) {
      if (machine.claim?.by === page.user && machine.life === 'alive') machines.set(machine.id, machine);
      else machines.delete(machine.id);
    }
    for (const id of event.removed ?? []) machines.delete(id);
  });

  async function claim(pool, name) {
    if (claiming.has(pool)) return;
    claiming.add(pool);
    page.redraw();
    await page.change('ModelService/ClaimMachine', {model: page.model, pool, name, requestId: requestId()}, {
      done: `You have a machine of pool ${pool}.`,
    });
    claiming.delete(pool);
    page.redraw();
  }

  function machineCard(machine) {
    const now = condition(machine);
    const {name, expires} = machine.claim;
    return h('section', {class: 'card', key: `machine ${machine.id}`},
      h('div', {class: 'heading'},
        h('h2', null, h('a', {href: page.link('machines', machine.id)}, name)),
        badge(now.word, now.tone),
        h('span', {class: 'quiet'}, `from pool ${machine.pool}, `, expires ? ['until ', when(expires)] : 'with no end')),
      now.message && h('p', null, now.message),
      machine.outdated && h('p', null, 'Its pool has changed. Get a current one with: ', h('code', null, `croft machine rebuild ${name}`)),
      h('p', null, 'Log in with: ', h('code', null, `croft ssh ${name}`)),
      h('div', {class: 'inline'},
        powerButton(page, machine),
        extendForm(page, machine),
        button('Remove', () => removeMachine(page, machine), {class: 'danger', 'aria-label': `Remove ${name}`})));
  }

  const poolRow = pool => [pool.name, pool.name, pool.message ?? `${pool.idle ?? 0} ready`,
    form({class: 'inline'}, fields => claim(pool.name, fields.name),
      h('input', {name: 'name', placeholder: 'Name (optional)', 'aria-label': `Name of a machine of pool ${pool.name}`}),
      h('button', {'aria-label': `Claim from pool ${pool.name}`}, claiming.has(pool.name) ? 'Waiting…' : 'Claim'))];

  return () => {
    if (!status) return loading();
    const pools = (status.pools ?? []).filter(pool => pool.claimable);
    return [
      heading('Your machines'),
      status.model.message && h('p', {class: 'notice warn'}, status.model.message),
      machines.size > 0 ? [...machines.values()].map(machineCard) : empty('You have no machine.'),
      section('Claim one', pools.length > 0 ? table(['Pool', 'Now', 'Action'], pools.map(poolRow)) : empty('No pool of this model has claims.')),
    ];
  };
}
