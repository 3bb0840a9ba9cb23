// The machines that the user has claimed, and the pools from which the user can claim more.

import {newRequestId} from './api.js';
import {form, submitButton} from './controls.js';
import {h} from './dom.js';
import {extendForm, powerButton, removeButton} from './machineactions.js';
import {actions, card, cardHeading, command, empty, heading, loading, long, quiet, section, table, when} from './parts.js';
import {conditionOf, watchStatus} from './status.js';
import {badge} from './tones.js';
import {asSentence} from './words.js';

export function claimsView(page) {
  const isOwn = machine => machine.claim?.by === page.user && machine.life === 'alive';
  const status = watchStatus(page, machine => isOwn(machine) ? machine : null);

  return () => {
    if (!status.model) return loading();
    const machines = [...status.machines.values()];
    const pools = status.pools.filter(pool => pool.claimable);
    return [
      heading('Your machines'),
      machines.length === 0 && empty('You have no machine.'),
      machines.map(machine => machineCard(page, machine)),
      section('Claim one', pools.length > 0 ? poolTable(page, pools) : empty('No pool of this model has claims.')),
    ];
  };
}

function machineCard(page, machine) {
  const {word, tone, message} = conditionOf(machine);
  const {name, expires} = machine.claim;
  return card(`machine ${machine.id}`,
    cardHeading(h('a', {href: page.link('machines', machine.id)}, name),
      badge(word, tone),
      quiet(`from pool ${machine.pool}, `, expires ? ['until ', when(expires)] : 'with no end'),
      actions(powerButton(page, machine), extendForm(page, machine), removeButton(page, machine))),
    message && h('p', null, asSentence(message)),
    machine.outdated && h('p', null, 'Its pool has changed. Get a current one with: ', command(page, `machine rebuild ${name}`)),
    h('p', null, 'Log in with: ', command(page, `ssh ${name}`)));
}

function poolTable(page, pools) {
  return table(pools, pool => pool.name, {
    Pool: pool => pool.name,
    Now: pool => long(pool.message ?? `${pool.idle ?? 0} ready`),
    Expires: pool => when(pool.expires),
    Action: pool => pool.status !== 'expired' && claimForm(page, pool.name),
  });
}

function claimForm(page, pool) {
  async function claim({name}, element) {
    const response = await page.change('ModelService/ClaimMachine', {model: page.model, pool, name, requestId: newRequestId()}, {
      working: `Waiting for a machine of pool ${pool}…`,
      done: `You have a machine of pool ${pool}.`,
    });
    if (response) element.reset();
  }
  return form({class: 'inline'}, claim,
    h('input', {name: 'name', placeholder: 'Name (optional)', 'aria-label': `Name of a machine of pool ${pool}`, autocapitalize: 'off'}),
    submitButton('Claim', {'aria-label': `Claim from pool ${pool}`}));
}
