// One pool: why it has its size, its figures, its machines, and its definition.

import {watchDemand} from './demand.js';
import {h} from './dom.js';
import {groupHosts, hostsAndContainers, summarize} from './fleetgroups.js';
import {Limits} from './lists.js';
import {machineTable} from './machinetable.js';
import {code, empty, facts, heading, loading, notice, section, when} from './parts.js';
import {scaleForm} from './scale.js';
import {watchStatus} from './status.js';
import {badge, isTrouble, toneOf} from './tones.js';
import {asSentence, count, number} from './words.js';

// maxMachines is how many are drawn until more are asked for.
const maxMachines = 25;

export function poolView(page) {
  // A container is in no pool itself. Its host has come before it.
  const belongs = machine => machine.pool === page.id || status.machines.has(machine.host);
  const status = watchStatus(page, machine => belongs(machine) ? summarize(machine) : null);
  const limits = new Limits();
  let detail = null;
  page.poll(async call => {
    detail = await call('ModelService/GetPool', {model: page.model, pool: page.id});
  });
  const plotOf = watchDemand(page, () => detail ? [detail.pool] : []);

  return () => {
    if (!detail || !status.model) return loading();
    const {pool, reason, definition = []} = detail;
    const tone = toneOf(pool.status);
    return [
      heading(`Pool ${pool.name}`, badge(pool.status), scaleForm(page, pool)),
      pool.message && notice(isTrouble(tone) ? tone : 'wait', asSentence(pool.message)),
      section('Now', figures(pool, reason), plotOf(pool)),
      machineSection(page, status, limits),
      section('Definition', definitionFacts(definition)),
    ];
  };
}

function figures({ready = 0, count: wanted = 0, busy = 0, idle = 0, outdated = 0, waiting = 0, expires}, reason) {
  return facts({
    Size: asSentence(reason),
    Ready: `${number(ready)} of ${number(wanted)}`,
    Busy: number(busy),
    Idle: number(idle),
    Outdated: number(outdated),
    Waiting: count(waiting, 'job'),
    Expires: when(expires),
  });
}

function machineSection(page, status, limits) {
  const hosts = groupHosts(status, () => true).flatMap(group => group.hosts);
  const {shown, moreButton} = limits.cut('machines', hostsAndContainers(hosts), maxMachines);
  return section('Machines', shown.length > 0 ? machineTable(page, shown) : empty('There are none.'), moreButton);
}

// A key that is a list comes once for each of its items.
function definitionFacts(definition) {
  const linesByKey = {};
  for (const {name, value} of definition) {
    linesByKey[name] ??= [];
    linesByKey[name].push(h('div', null, code(value)));
  }
  return facts(linesByKey);
}
