// Arranges the machines of a model for the fleet's view: containers under their hosts, and hosts in groups, with trouble first.

import {searchableText} from './lists.js';
import {canRetry} from './machineactions.js';
import {conditionOf} from './status.js';
import {isTrouble, rankOf, toneOf} from './tones.js';

// summarize returns the little that the fleet keeps of a machine, since a model may have very many.
export function summarize(machine) {
  const {id, name, host, pool, stack, agent, instance, run, job, claim} = machine;
  const condition = conditionOf(machine);
  return {
    id, host, pool, stack, run, ...condition,
    agentStatus: agent.status,
    instanceStatus: instance.status,
    instanceId: instance.id,
    zone: instance.zone,
    address: instance.addresses?.[0],
    until: claim?.expires,
    rank: rankOf(condition.tone),
    number: Number(id.split('/').at(-1)),
    isClaimed: claim !== undefined,
    canRetry: canRetry(machine),
    use: useOf(machine),
    text: searchableText(
      id, name, pool, stack, condition.word, instance.id, instance.zone, instance.addresses, job?.id, job?.name, claim?.by, claim?.name),
  };
}

// useOf names the claim or the job that a machine has, if it has one.
function useOf({claim, outdated, job}) {
  if (claim) return `${claim.name} (${claim.by}${outdated ? ', outdated' : ''})`;
  return job && [job.id, job.name].filter(Boolean).join(' ');
}

export const worstFirst = (a, b) => a.rank - b.rank || a.number - b.number;

// groupHosts returns a group for each pool, for each stack that has machines, and for the remaining hosts. A group has
// the hosts that match or have a container that does. Of a host's containers, those that match come first.
export function groupHosts({pools, machines}, matches) {
  const groups = new Map(pools.map(pool => [`pool ${pool.name}`, {key: `pool ${pool.name}`, pool, hosts: []}]));

  for (const host of gatherHosts(machines)) {
    if (!matches(host.machine) && !host.containers.some(matches)) continue;
    host.containers.sort((a, b) => matches(b) - matches(a) || worstFirst(a, b));

    const {pool, stack} = host.machine;
    const key = groups.has(`pool ${pool}`) ? `pool ${pool}` : `stack ${stack ?? ''}`;
    if (!groups.has(key)) groups.set(key, {key, stack, hosts: []});
    groups.get(key).hosts.push(host);
  }

  for (const group of groups.values()) group.hosts.sort(worstFirst);
  // Only trouble moves a group, so that it stays under the pointer while its machines come and go.
  return [...groups.values()].sort((a, b) => hasTrouble(b) - hasTrouble(a));
}

// hostsAndContainers lists the hosts of a group, each followed by its containers.
export const hostsAndContainers = hosts => hosts.flatMap(host => [host.machine, ...host.containers]);

// gatherHosts returns each host with its containers. A host ranks as the worst of itself and those.
function gatherHosts(machines) {
  const hosts = new Map();
  for (const machine of machines.values()) {
    if (!machine.host) hosts.set(machine.id, {machine, containers: [], rank: machine.rank, number: machine.number});
  }
  for (const machine of machines.values()) {
    const host = hosts.get(machine.host);
    if (!host) continue;
    host.containers.push(machine);
    host.rank = Math.min(host.rank, machine.rank);
  }
  return hosts.values();
}

function hasTrouble({pool, hosts}) {
  return isTrouble(toneOf(pool?.status)) || hosts[0]?.rank <= rankOf('warn');
}
