// A table of machines, with the columns of croft status.

import {h} from './dom.js';
import {code, link, long, quiet, table, when} from './parts.js';
import {badge} from './tones.js';
import {count} from './words.js';

// machineTable takes the summaries of fleetgroups.js.
export function machineTable(page, machines) {
  return table(machines, machine => machine.id, {
    Machine: machine => link(page, 'machines', machine.id),
    Status: statusCell,
    Use: machine => machine.use,
    Until: machine => when(machine.until),
    Run: ({run}) => run && h('span', {class: 'figure'}, run.status, run.restarts && quiet(`, ${count(run.restarts, 'restart')}`)),
    Instance: machine => machine.instanceId && long(code(machine.instanceId)),
    Zone: machine => machine.zone,
    Address: machine => machine.address,
    Message: machine => long(machine.message),
  });
}

// A machine that works has a running instance and a started agent, so only the others spell those out.
function statusCell({word, tone, agentStatus, instanceStatus}) {
  return [badge(word, tone), tone !== 'good' && h('div', {class: 'quiet figure'}, `agent ${agentStatus}, instance ${instanceStatus}`)];
}
