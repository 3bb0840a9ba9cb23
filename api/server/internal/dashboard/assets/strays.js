// Where a cloud and Croft's records differ: strays, kept instances, and machines whose instances are absent. Like
// croft harvest, it sweeps, since only a sweep says which lists cannot be had.

import {button} from './controls.js';
import {Limits, Search, searchableText} from './lists.js';
import {actions, code, command, empty, heading, link, loading, long, notice, quiet, section, table, when} from './parts.js';
import {redraw} from './screen.js';
import {watchStatus} from './status.js';
import {number} from './words.js';

const sweepInterval = 60 * 1000;

// maxInstances is how many of a list are drawn until more are asked for.
const maxInstances = 100;

export function straysView(page) {
  const status = watchStatus(page, machine => machine.instance.absent ? machine : null);
  const search = new Search();
  const limits = new Limits();
  let harvest = null;

  // sweep is the result of this page's latest sweep.
  let sweep = null;
  let isSweeping = true;

  // A sweep can take minutes, so the lists are also read without one.
  page.poll(async call => {
    harvest = await call('ModelService/Harvest', {model: page.model, skipSweep: true});
  });
  page.poll(async call => {
    isSweeping = true;
    redraw();
    harvest = await call('ModelService/Harvest', {model: page.model});
    sweep = {time: new Date().toISOString(), unswept: harvest.unswept ?? {}};
    isSweeping = false;
  }, sweepInterval);

  function instanceSection(title, instances = []) {
    const isComplete = sweep !== null && Object.keys(sweep.unswept).length === 0 && !harvest.awaitsStarts;
    if (instances.length === 0) return section(title, empty(isComplete ? 'There are none.' : 'None is known.'));

    const found = instances.filter(({id, owner, machine}) => search.finds(searchableText(id, owner, machine)));
    const {shown, moreButton} = limits.cut(title, found, maxInstances);
    return section(`${title}: ${number(instances.length)}`,
      found.length > 0 ? instanceTable(shown) : empty('None matches.'),
      moreButton);
  }

  return () => {
    if (!harvest) return loading();
    const absent = [...status.machines.values()];
    const sweepButton = button('Sweep now', () => page.refresh(), {'aria-disabled': String(isSweeping)});
    return [
      heading('Strays', quiet(isSweeping ? 'Sweeping…' : ['swept ', when(sweep.time)]), actions(sweepButton)),
      empty('A stray has this model\'s tags, and Croft does not know it. A kept instance was left running when its machine was removed.'),
      Object.entries(sweep?.unswept ?? {}).sort().map(unsweptNotice),
      harvest.awaitsStarts && notice('warn', 'A start was given up moments ago, so the lists may lack its instance.'),
      (harvest.strays || harvest.kept) && search.box('Find an instance', 'Find by id, owner or machine'),
      instanceSection('Strays', harvest.strays),
      instanceSection('Kept instances', harvest.kept),
      page.isOperator && (harvest.strays || harvest.kept) && empty('Destroy one with: ', command(page, 'harvest destroy INSTANCE')),
      absent.length > 0 && absentSection(page, absent, limits),
    ];
  };
}

function unsweptNotice([owner, cause]) {
  if (owner === 'cloud') return notice('bad', `Cannot list the cloud, so this is what the last sweep saw: ${cause}`);
  return notice('warn', `The containers of ${owner} are as the last sweep saw them: ${cause}`);
}

function instanceTable(instances) {
  return table(instances, ({owner, id}) => `${owner} ${id}`, {
    Instance: ({id}) => long(code(id)),
    Owner: ({owner}) => owner,
    Machine: ({machine}) => machine,
    Since: ({since}) => when(since),
    Fate: ({fate, message}) => long([fate, message].filter(Boolean).join('; ')),
  });
}

function absentSection(page, machines, limits) {
  const {shown, moreButton} = limits.cut('absent', machines, maxInstances);
  return section(`Absent from the list: ${number(machines.length)}`,
    table(shown, machine => machine.id, {
      Instance: machine => long(code(machine.instance.id)),
      Machine: machine => link(page, 'machines', machine.id),
    }),
    moreButton);
}
