// Words for what a removal or a retry destroys, for its question.

import {capitalize, count, list, nameMachines} from './words.js';

// describeRemovals returns a sentence for each consequence of the removals of a dry run.
export function describeRemovals(removals) {
  const machinesWhere = condition => removals.filter(condition).map(removal => removal.machine);
  const destroyed = machinesWhere(removal => removal.instance && !removal.kept);
  const kept = machinesWhere(removal => removal.kept);
  const drained = machinesWhere(removal => removal.busy);
  const interrupted = machinesWhere(removal => removal.endsWork);
  const keptContainers = removals.flatMap(removal => removal.ends ?? []);

  return [
    destroyed.length > 0 && `That destroys ${count(destroyed.length, 'instance')}.`,
    keptContainers.length > 0 && `The kept containers ${list(keptContainers)} end too.`,
    kept.length > 0 && `It leaves ${count(kept.length, 'instance')} running, which Strays then lists as kept.`,
    drained.length > 0 && `${areBusy(drained)} The removal waits for that work, and ends it after busy-timeout.`,
    interrupted.length > 0 && `${areBusy(interrupted)} That work is ended at once.`,
    ...removals.filter(removal => removal.claim).map(describeClaim),
  ];
}

const areBusy = ids => `${capitalize(nameMachines(ids))} ${ids.length > 1 ? 'are' : 'is'} busy.`;

function describeClaim({claim, volumes}) {
  const deleted = volumes ? `, and all that is in ${list(volumes)} is deleted` : '';
  return `It is ${claim.by}'s ${claim.name}${deleted}.`;
}
