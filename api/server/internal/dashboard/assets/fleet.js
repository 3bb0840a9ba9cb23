// The fleet at a glance: each pool's hosts and their containers, with trouble first.

import {button} from './controls.js';
import {hasDemand, watchDemand} from './demand.js';
import {h} from './dom.js';
import {groupHosts, hostsAndContainers, summarize, worstFirst} from './fleetgroups.js';
import {Limits, Search} from './lists.js';
import {retryButton, retryManyButton} from './machineactions.js';
import {machineTable} from './machinetable.js';
import {actions, card, cardHeading, command, empty, heading, link, loading, long, notice, quiet, table, when} from './parts.js';
import {scaleForm} from './scale.js';
import {redraw} from './screen.js';
import {watchStatus} from './status.js';
import {badge, isTrouble, sign} from './tones.js';
import {asSentence, count, list, number} from './words.js';

// However large the model, only this many are drawn until more are asked for. The groups share maxHosts.
const maxHosts = 600;
const maxHostsOfGroup = 120;
const maxContainersOfHost = 24;
const maxTroubles = 10;

const filterLabels = {bad: 'failed', warn: 'unwell', wait: 'starting', gone: 'stopped or leaving', good: 'started'};

export function fleetView(page) {
  const status = watchStatus(page, summarize);
  const plotOf = watchDemand(page, () => status.pools);
  const search = new Search();
  const limits = new Limits();

  // onlyTone is the tone of the filter that is pressed, if one is.
  let onlyTone = null;
  let showsTables = false;

  // A search for a pool also finds the containers on its machines.
  function matches(machine) {
    if (onlyTone && machine.tone !== onlyTone) return false;
    return search.finds(machine.text) || search.finds(status.machines.get(machine.host)?.pool ?? '');
  }

  function filterButton(tone, machines) {
    const total = machines.filter(machine => machine.tone === tone).length;
    const toggle = () => {
      onlyTone = onlyTone === tone ? null : tone;
      redraw();
    };
    const label = [sign(tone), h('b', null, number(total)), filterLabels[tone]];
    return button(label, toggle, {class: total > 0 ? `total ${tone}` : 'total', 'aria-pressed': String(onlyTone === tone)});
  }

  function tableButton() {
    const toggle = () => {
      showsTables = !showsTables;
      redraw();
    };
    return button('Details', toggle, {'aria-pressed': String(showsTables)});
  }

  function hostTiles(group, limit) {
    const {shown, moreButton} = limits.cut(group.key, group.hosts, limit);
    return [h('ul', {class: 'hosts'}, shown.map(host => hostItem(page, host, limits))), moreButton];
  }

  function hostTable(group, limit) {
    const {shown, moreButton} = limits.cut(group.key, hostsAndContainers(group.hosts).filter(matches), limit);
    return shown.length > 0 && [machineTable(page, shown), moreButton];
  }

  function groupCard(group, hostLimit) {
    return card(group.key,
      groupHeading(page, group),
      group.pool?.message && h('p', null, asSentence(group.pool.message)),
      group.pool && plotOf(group.pool),
      showsTables ? hostTable(group, hostLimit) : hostTiles(group, hostLimit));
  }

  return () => {
    if (!status.model) return loading();
    const machines = [...status.machines.values()];
    const isFiltered = onlyTone !== null || !search.isEmpty;
    const groups = groupHosts(status, matches).filter(group => group.hosts.length > 0 || !isFiltered);
    const hostLimit = Math.min(maxHostsOfGroup, Math.ceil(maxHosts / groups.length));

    return [
      modelHeading(page, status.model),
      driftNotice(page, status.driftedStacks),
      h('div', {class: 'filters'},
        Object.keys(filterLabels).map(tone => filterButton(tone, machines)),
        search.box('Find a machine', 'Find by id, pool, user or address'),
        tableButton()),
      troubleCard(page, machines.filter(machine => isTrouble(machine.tone) && matches(machine)), limits),
      groups.map(group => groupCard(group, hostLimit)),
      groups.length === 0 &&
        (isFiltered ? empty('No machine matches.') : empty('There are no machines yet. Add one with: ', command(page, 'machine add'))),
    ];
  };
}

function modelHeading(page, model) {
  return heading('Fleet',
    modelBadge(page, model),
    model.cloud && quiet(`on cloud ${model.cloud}`),
    model.strays && h('a', {href: page.link('strays')}, count(model.strays, 'stray')),
    model.kept && h('a', {href: page.link('strays')}, count(model.kept, 'kept instance')));
}

function modelBadge(page, model) {
  if (page.isOffline) return badge('unknown');
  if (model.life === 'alive') return badge(model.status);
  return badge(model.life === 'dying' ? 'being removed' : 'removed', 'warn');
}

function driftNotice(page, stacks) {
  const subject = stacks.length === 1 ? `Stack ${stacks[0]} has` : `Stacks ${list(stacks)} have`;
  return stacks.length > 0 && notice('warn', h('a', {href: page.link('stacks')}, `${subject} drifted.`));
}

function troubleCard(page, troubled, limits) {
  if (troubled.length === 0) return null;
  const {shown, moreButton} = limits.cut('troubles', troubled.sort(worstFirst), maxTroubles);
  // A claimed machine may have files that its user still wants, so it is retried only by itself.
  const retriable = troubled.filter(machine => machine.canRetry && !machine.isClaimed).map(machine => machine.id);

  return card('troubles',
    cardHeading('Needs attention', page.isOperator && retriable.length > 1 && actions(retryManyButton(page, retriable))),
    table(shown, machine => machine.id, {
      Machine: machine => link(page, 'machines', machine.id),
      Pool: machine => machine.pool,
      Status: machine => badge(machine.word, machine.tone),
      Cause: machine => long(machine.message),
      Action: machine => page.isOperator && machine.canRetry && retryButton(page, machine.id),
    }),
    moreButton);
}

function groupHeading(page, {pool, stack}) {
  if (stack) return cardHeading(['Stack ', link(page, 'stacks', stack)]);
  if (!pool) return cardHeading('In no pool');

  const {ready = 0, count: wanted = 0, outdated, busy = 0, idle = 0, waiting = 0} = pool;
  const figures = [
    `${number(ready)} of ${number(wanted)} ready`,
    outdated && `${number(outdated)} outdated`,
    (hasDemand(pool) || busy > 0) && `${number(busy)} busy`,
    (hasDemand(pool) || pool.claimable) && `${number(idle)} idle`,
    waiting > 0 && `${number(waiting)} waiting`,
  ];
  return cardHeading(link(page, 'pools', pool.name),
    badge(pool.status),
    quiet(figures.filter(Boolean).join(' · ')),
    pool.expires && pool.status !== 'expired' && quiet('expires ', when(pool.expires)),
    scaleForm(page, pool));
}

function hostItem(page, {machine, containers}, limits) {
  const {shown, moreButton} = limits.cut(`host ${machine.id}`, containers, maxContainersOfHost);
  const nameOnHost = container => container.id.slice(machine.id.length + 1);
  const note = machine.use ?? (machine.tone !== 'good' && machine.message);
  return h('li', {key: machine.id},
    tile(page, machine, h('b', null, machine.id), h('small', null, machine.word), note && h('span', {class: 'note'}, note)),
    containers.length > 0 && h('div', {class: 'containers'},
      shown.map(container => tile(page, container, nameOnHost(container))),
      moreButton));
}

function tile(page, {id, word, tone, message, use}, ...label) {
  const title = [id, word, use, message].filter(Boolean).join(': ');
  const classes = word === 'busy' ? `tile ${tone} busy` : `tile ${tone}`;
  return h('a', {key: id, href: page.link('machines', id), class: classes, title, 'aria-label': `${id}, ${word}`}, sign(tone), label);
}
