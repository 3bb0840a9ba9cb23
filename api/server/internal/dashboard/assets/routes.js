// Which view an address leads to, and who may open it. An address is #/MODEL/TAB, or #/MODEL/KIND/ID for one thing.

import {claimsView} from './claims.js';
import {configView} from './config.js';
import {fleetView} from './fleet.js';
import {jobView} from './job.js';
import {machineView} from './machine.js';
import {poolView} from './pool.js';
import {stackView} from './stack.js';
import {stacksView} from './stacks.js';
import {startsView} from './starts.js';
import {straysView} from './strays.js';
import {workersView} from './workers.js';

const tabViews = new Map([
  ['fleet', fleetView],
  ['mine', claimsView],
  ['starts', startsView],
  ['stacks', stacksView],
  ['strays', straysView],
  ['config', configView],
  ['workers', workersView],
]);

// detailViews has the views of one thing, each with the tab that it belongs to.
const detailViews = new Map([
  ['machines', {view: machineView, tab: 'fleet'}],
  ['pools', {view: poolView, tab: 'fleet'}],
  ['stacks', {view: stackView, tab: 'stacks'}],
  ['jobs', {view: jobView, tab: 'stacks'}],
]);

// findRoute returns where an address leads a caller, with the caller's role there and the tabs that it may open.
export function findRoute(hash, caller, defaultModel) {
  const [, namedModel, name, id] = hash.split('/').map(decode);
  const model = namedModel || defaultModel;
  const roles = rolesIn(model, caller);
  const tabs = [...tabViews.keys()].filter(tab => mayOpen(tab, roles, caller));

  const detail = id ? detailViews.get(name) : undefined;
  const wantedTab = detail?.tab ?? name;
  const tab = tabs.includes(wantedTab) ? wantedTab : tabs[0];
  return {model, id: detail && id, role: roles[0], tabs, tab, view: detail?.view ?? tabViews.get(tab)};
}

function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

// rolesIn lists a caller's roles in a model, the strongest first. A person's grant ends in =ROLE or =ROLE:MODEL,...
function rolesIn(model, caller) {
  const roles = [];
  for (const grant of caller.grants ?? []) {
    const [role, models] = grant.split('=').at(-1).split(':');
    if (!models || models.split(',').includes(model)) roles.push(role);
  }
  return roles.length > 0 ? roles : [caller.role];
}

function mayOpen(tab, roles, caller) {
  if (tab === 'mine') return roles.includes('operator') || roles.includes('member');
  if (roles[0] === 'member') return false;
  // The workers belong to the whole controller, which a token for some models does not see.
  return tab !== 'workers' || !caller.models;
}
