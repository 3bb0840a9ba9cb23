// The fleet at a glance: each pool's hosts and their containers, with trouble first.

import {watchSamples} from './demand.js';
import {h} from './dom.js';
import {badge, button, count, empty, form, heading, loading, section, sign, table, toneOf, tones, worstFirst} from './parts.js';

// However large the model, this many hosts are drawn until more are asked for.
const tilesAtFirst = 600, troublesShown = 10;

// condition sums a machine up in a word, with its tone and its cause.
export function condition({life, agent, instance, run, busy, power}) {
  const [word, tone, message] =
    ['error', 'missing'].includes(instance.status) ? [instance.status, 'bad', instance.message] :
    agent.status === 'error' ? ['error', 'bad', agent.message] :
    life !== 'alive' ? ['leaving', 'gone', instance.message ?? agent.message] :
    power === 'off' ? ['stopped', 'gone', instance.message] :
    power ? [power, 'wait', instance.message ?? agent.message] :
    instance.status === 'off' ? ['off', 'warn', instance.message] :
    agent.status === 'down' ? ['down', 'warn', agent.message] :
    agent.status === 'started' && !agent.connected ? ['reconnecting', 'wait', agent.message] :
    run?.status === 'failed' ? ['failing', 'warn', `run: ${run.message}`] :
    agent.status !== 'started' || instance.status !== 'running' ? ['starting', 'wait', instance.message ?? agent.message] :
    [busy ? 'busy' : 'started', 'good'];
  return {word, tone, message};
}

// describeDestroys says what some removals destroy, for a question.
export function describeDestroys(removals) {
  const instances = removals.filter(r => r.instance && !r.kept), ends = removals.flatMap(r => r.ends ?? []);
  const busy = removals.filter(r => r.endsWork).map(r => r.machine);
  return `That destroys ${count(instances.length, 'instance')}${ends.length ? `, with the kept containers ${ends.join(', ')}` : ''}.` +
    (busy.length ? ` It ends the job of machine ${busy.join(', ')}.` : '') +
    removals.filter(r => r.claim).map(describeClaim).join('');
}

const describeClaim = ({claim, volumes}) =>
  ` It is ${claim.by}'s ${claim.name}${volumes ? `, and all that is in ${volumes.join(' and ')} is deleted` : ''}.`;

// retry first asks if an instance would be destroyed, and then destroys no other.
async function retry(page, machines) {
  const method = 'ModelService/RetryMachines', request = {model: page.model, machines};
  const planned = await page.rehearse(method, request);
  if (!planned) return;
  const removals = planned.destroys ?? [];
  await page.change(method, {...request, shown: {removals}}, {
    done: 'Trying again.',
    question: removals.length > 0 && {text: `Start machine ${removals.map(r => r.machine).join(', ')} anew? ${describeDestroys(removals)}`, yes: 'Start anew'},
  });
}

export const retryButton = (page, machines, label = 'Retry', props) => page.operator && button(label, () => retry(page, machines), props);

export function fleet(page) {
  const machines = new Map(), extra = new Map();
  let status, query = '', only = '';

  page.follow('ModelService/WatchStatus', () => ({model: page.model}), (event, first) => {
    if (first) machines.clear();
    status = event.status;
    for (const m of status.machines ?? []) {
      const [host, , number] = m.id.split('/');
      const now = condition(m);
      machines.set(m.id, {
        id: m.id, host: m.host, group: m.pool ?? '', ...now, order: Number(number ?? host),
        words: [m.id, m.name, m.pool, m.stack, now.word, m.instance.id, m.instance.zone, m.instance.addresses, m.job?.id, m.job?.name, m.claim?.by, m.claim?.name].join(' ').toLowerCase(),
      });
    }
    for (const id of event.removed ?? []) machines.delete(id);
  });

  const rank = Object.fromEntries(Object.keys(tones).map((tone, i) => [tone, i]));
  const matches = m => (!only || m.tone === only) && m.words.includes(query);

  // A host ranks as the worst of itself and its containers.
  function groupHosts() {
    const hosts = new Map(), groups = new Map((status.pools ?? []).map(pool => [pool.name, {pool, hosts: []}]));
    for (const m of machines.values()) if (!m.host) hosts.set(m.id, {self: m, containers: [], rank: rank[m.tone], shown: matches(m)});
    for (const m of machines.values()) {
      const host = hosts.get(m.host);
      if (!host) continue;
      host.containers.push(m);
      host.rank = Math.min(host.rank, rank[m.tone]);
      host.shown ||= matches(m);
    }
    for (const host of hosts.values()) {
      if (!groups.has(host.self.group)) groups.set(host.self.group, {hosts: []});
      if (host.shown) groups.get(host.self.group).hosts.push(host);
    }
    for (const group of groups.values()) {
      group.hosts.sort((a, b) => a.rank - b.rank || a.self.order - b.self.order);
      group.rank = Math.min(group.hosts[0]?.rank ?? rank.good, group.pool ? rank[toneOf(group.pool.status)] : rank.good);
    }
    return [...groups].filter(([, group]) => group.hosts.length || !(only || query)).sort(([, a], [, b]) => a.rank - b.rank);
  }

  const tile = (m, label) => h('a', {
    key: m.id, href: page.link('machines', m.id), class: `tile ${m.tone}`, title: [m.id, m.word, m.message].filter(Boolean).join(': '), 'aria-label': `${m.id}, ${m.word}`,
  }, sign(m.tone), label);

  const hostTile = ({self, containers}) => h('li', {key: self.id},
    tile(self, [h('b', null, self.id), h('small', null, self.word)]),
    containers.length > 0 && h('div', {class: 'containers'},
      containers.sort((a, b) => rank[a.tone] - rank[b.tone] || a.order - b.order).slice(0, 24).map(m => tile(m, m.id.slice(self.id.length + 1))),
      containers.length > 24 && h('small', null, `+${containers.length - 24}`)));

  const followsDemand = pool => pool.kept !== undefined;

  const hasDemand = pool => followsDemand(pool) || pool.forge !== undefined;

  const plotOf = watchSamples(page, () => (status?.pools ?? []).filter(hasDemand).map(pool => pool.name));

  const load = pool => h('span', {class: 'quiet'}, `${pool.busy ?? 0} busy, ${pool.idle ?? 0} idle, ${count(pool.waiting ?? 0, 'job')} waiting`);

  function scaleForm(pool) {
    const now = pool.count ?? 0;
    return form({class: 'inline', key: now}, fields => {
      const to = Number(fields.count);
      page.change('ModelService/ScalePool', {model: page.model, pool: pool.name, count: to, shownCount: now}, {
        done: `Pool ${pool.name} is to have ${count(to, 'machine')}.`,
        question: to < now && {text: `Scale pool ${pool.name} down from ${now} to ${to}? That removes ${count(now - to, 'machine')}.`, yes: 'Scale down'},
      });
    }, h('input', {name: 'count', type: 'number', min: 0, required: true, value: now, 'aria-label': `Count of pool ${pool.name}`}), h('button', null, 'Scale'));
  }

  function groupCard([name, {pool, hosts}], _, all) {
    const limit = Math.ceil(tilesAtFirst / Math.max(all.length, 5)) + (extra.get(name) ?? 0);
    return h('section', {class: 'card', key: `pool ${name}`},
      h('div', {class: 'heading'},
        h('h2', null, name || 'In no pool'),
        pool && [badge(pool.status), h('span', {class: 'quiet'}, `${pool.ready ?? 0} of ${pool.count ?? 0} ready`, pool.outdated && `, ${pool.outdated} outdated`)],
        pool && hasDemand(pool) && load(pool),
        pool && !followsDemand(pool) && page.operator && scaleForm(pool)),
      pool?.message && h('p', null, pool.message),
      pool && hasDemand(pool) && plotOf(pool),
      h('ul', {class: 'hosts'}, hosts.slice(0, limit).map(hostTile)),
      hosts.length > limit && button(`Show more of the other ${(hosts.length - limit).toLocaleString('en')}`, () => {
        extra.set(name, (extra.get(name) ?? 0) + tilesAtFirst);
        page.redraw();
      }));
  }

  function troubles(all) {
    const troubled = all.filter(m => rank[m.tone] <= rank.warn && matches(m)).sort(worstFirst(m => m.tone));
    return troubled.length > 0 && section('Needs attention',
      table(['Machine', 'Status', 'Cause', 'Action'], troubled.slice(0, troublesShown).map(m => [m.id,
        h('a', {href: page.link('machines', m.id)}, m.id), badge(m.word, m.tone), m.message,
        m.tone === 'bad' && retryButton(page, [m.id], 'Retry', {'aria-label': `Retry ${m.id}`})])),
      troubled.length > troublesShown && h('p', {class: 'inline'}, `And ${count(troubled.length - troublesShown, 'other')}.`, retryButton(page, [], 'Retry all that failed')));
  }

  function filters(all) {
    const names = {bad: 'failed', warn: 'down', wait: 'starting', gone: 'stopped or leaving', good: 'started'};
    return h('div', {class: 'filters'},
      Object.entries(names).map(([tone, name]) => {
        const n = all.reduce((sum, m) => sum + (m.tone === tone), 0);
        return button([sign(tone), h('b', null, n.toLocaleString('en')), name], () => {
          only = only === tone ? '' : tone;
          page.redraw();
        }, {class: `total ${n ? tone : ''}`, 'aria-pressed': String(only === tone)});
      }),
      h('input', {type: 'search', placeholder: 'Find by id, name, zone or address', 'aria-label': 'Find a machine', oninput: event => {
        query = event.target.value.trim().toLowerCase();
        page.redraw();
      }}));
  }

  return () => {
    if (!status) return loading();
    const {model} = status, all = [...machines.values()], groups = groupHosts();
    return [
      heading('Fleet', badge(model.status), h('span', {class: 'quiet'}, `on cloud ${model.cloud ?? 'none'}`),
        model.strays && h('a', {href: page.link('strays')}, count(model.strays, 'stray')), model.kept && h('a', {href: page.link('strays')}, `${model.kept} kept`)),
      model.message && h('p', {class: 'notice warn'}, model.message),
      status.driftedStacks && h('p', {class: 'notice warn'}, h('a', {href: page.link('stacks')}, `${count(status.driftedStacks.length, 'stack')} drifted`)),
      filters(all), troubles(all), groups.map(groupCard),
      !groups.length && empty(all.length ? 'No machine matches.' : 'There are no machines yet. Add one with: croft machine add'),
    ];
  };
}
