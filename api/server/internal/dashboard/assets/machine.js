// One machine: how it stands, its history and its log. The last two outlive it.

import {h} from './dom.js';
import {Log} from './log.js';
import {canRetry, extendForm, powerButton, removeButton, retryButton} from './machineactions.js';
import {actions, byPosition, command, facts, heading, link, loading, long, notice, quiet, section, table, textBox, when} from './parts.js';
import {conditionOf} from './status.js';
import {badge, isTrouble} from './tones.js';
import {asSentence, count, pairs} from './words.js';

const pollInterval = 2000;

export function machineView(page) {
  const request = {model: page.model, machine: page.id};
  const log = new Log();
  let detail = null;
  let history = null;
  let cursor;

  page.poll(async call => {
    detail = await call('ModelService/GetMachine', request).catch(ignoreRemovedMachine);
    const response = await call('ModelService/GetMachineHistory', request);
    history = response.history ?? [];
  }, pollInterval);

  page.follow('ModelService/GetMachineLogs', () => ({...request, follow: true, cursor}), event => {
    cursor = event.cursor;
    log.add(event.lines);
  });

  return () => {
    if (!history) return loading();
    const {machine, console: consoleLines} = detail;
    const {word, tone, message} = machine ? conditionOf(machine) : {word: 'removed', tone: 'gone'};
    return [
      heading(`Machine ${page.id}`, badge(word, tone), machine && machineActions(page, machine)),
      message && isTrouble(tone) && notice(tone, asSentence(message)),
      machine && section('Now', machineFacts(page, machine)),
      consoleLines && section('The end of its console', textBox('Console', consoleLines.join('\n'))),
      section('History', historyTable(history)),
      section('Log', log.draw(command(page, `machine logs ${page.id}`))),
    ];
  };
}

function ignoreRemovedMachine(error) {
  if (error.code !== 'not_found' && error.code !== 'failed_precondition') throw error;
  return {};
}

// Only its stack can stop or remove a machine that a stack declares.
function machineActions(page, machine) {
  const mayAct = page.isOperator || page.isMember;
  return mayAct && machine.life === 'alive' && !machine.stack && actions(
    page.isOperator && canRetry(machine) && retryButton(page, machine.id),
    !machine.enlisted && powerButton(page, machine),
    extendForm(page, machine),
    removeButton(page, machine));
}

function machineFacts(page, machine) {
  const {agent, instance, run, claim} = machine;
  return facts({
    'Name': machine.name,
    'Host': link(page, 'machines', machine.host),
    'Pool': page.isMember ? machine.pool : link(page, 'pools', machine.pool),
    'Stack': link(page, 'stacks', machine.stack),
    'Claim': claim && `${claim.by}'s ${claim.name}${machine.outdated ? ', which is outdated' : ''}`,
    'Until': when(claim?.expires),
    'Power': machine.power,
    'Instance': statusOf(instance),
    'Agent': statusOf(agent),
    'Run': run && [statusOf(run), run.restarts && quiet(` ${count(run.restarts, 'restart')}`)],
    'Job': machine.job && forgeJob(machine.job),
    'Instance id': instance.id,
    'Image': instance.image,
    'Zone': instance.zone,
    'Addresses': instance.addresses?.join(', '),
    'Agent version': agent.version,
    'Base': machine.base,
    'Constraints': machine.constraints,
    'Settings': pairs(machine.settings),
    'Created': when(machine.created),
  });
}

function statusOf({status, since, message}) {
  return [badge(status), since && quiet(' since ', when(since)), message && h('div', null, message)];
}

// A forge chooses the address of its job, so only that of a web page becomes a link.
function forgeJob({id, name, url}) {
  const label = [id, name].filter(Boolean).join(' ');
  return /^https?:\/\//.test(url) ? h('a', {href: url}, label) : label;
}

function historyTable(history) {
  return table(history.toReversed(), byPosition, {
    Time: event => when(event.time),
    Of: event => event.subject,
    Status: event => badge(event.status),
    Message: event => long(event.message),
  });
}
