// The frame around the views: logging in, routes, notices and questions.
// A route is #/MODEL/VIEW/ID.

import {call, hasSignOn, passing, session} from './api.js';
import {claims} from './claims.js';
import {h, render} from './dom.js';
import {fleet} from './fleet.js';
import {machine} from './machine.js';
import {Page} from './page.js';
import {button, loading} from './parts.js';
import {job, stack, stacks} from './stacks.js';
import {starts} from './starts.js';
import {config, strays, workers} from './upkeep.js';

const tabs = new Map([['fleet', fleet], ['mine', claims], ['starts', starts], ['stacks', stacks], ['strays', strays], ['config', config], ['workers', workers]]);
const details = new Map([['machines', [machine, 'fleet']], ['stacks', [stack, 'stacks']], ['jobs', [job, 'stacks']]]);

// rolesIn lists the caller's roles in a model, the strongest first. A person's grant ends in =ROLE or =ROLE:MODEL,...
function rolesIn(model) {
  const granted = (caller.grants ?? []).map(grant => grant.split('=').at(-1).split(':'))
    .filter(([, models]) => !models || models.split(',').includes(model)).map(([role]) => role);
  return granted.length ? granted : [caller.role];
}

// mayOpen says whether the caller's token is enough for a tab.
function mayOpen(name) {
  if (roles[0] === 'member') return name === 'mine';
  if (name === 'mine') return roles.includes('operator') || roles.includes('member');
  return tabs.has(name) && (name !== 'workers' || !caller.models);
}

const root = document.getElementById('app');
let caller, roles, models, page, tab, view, shut, pending, signOn;

// redraw gathers the changes of a moment. However busy the model, drawing takes at most a fifth of the time.
let rest = 0;
function redraw() {
  pending ??= setTimeout(() => {
    const began = performance.now();
    pending = undefined;
    draw();
    rest = performance.now() + 4 * (performance.now() - began);
  }, rest - performance.now());
}

function draw() {
  if (page?.failure?.code === 'unauthenticated') shut = 'This session has ended.';
  if (shut) {
    page?.close();
    return render(root, h('main', {class: 'gate'}, h('h1', null, 'Croft'), h('p', {role: 'alert'}, shut),
      signOn && h('p', null, h('a', {href: '/sso/login'}, 'Sign in')),
      h('p', null, signOn ? 'With a token, open the link from: ' : 'To log in, open the link from: ', h('code', null, 'croft dashboard'))));
  }
  if (!page) return render(root, h('main', {class: 'gate'}, loading()));
  render(root,
    button('Skip to the content', () => document.querySelector('main').focus(), {class: 'skip'}),
    header(),
    h('main', {key: location.hash, tabindex: -1}, page.failure ? h('p', {class: 'notice bad', role: 'alert'}, page.failure.message) : view()),
    h('div', {class: 'toasts', role: 'status'},
      page.offline && h('p', {class: 'notice warn'}, 'The controller does not answer, so this may be out of date. Trying again…'),
      page.notice && h('p', {class: `notice ${page.notice.bad ? 'bad' : 'good'}`}, h('span', null, page.notice.text), button('Dismiss', () => {
        page.notice = null;
        redraw();
      }))),
    h('dialog', {'aria-labelledby': 'question', onclose: event => page.question?.answer(event.target.returnValue === 'yes')}, page.question && [
      h('p', {id: 'question'}, page.question.text),
      h('div', {class: 'inline'}, button('Go back', () => dialog().close('')), button(page.question.yes, () => dialog().close('yes'), {class: 'danger'})),
    ]));
  if (page.question && !dialog().open) {
    dialog().returnValue = '';
    dialog().showModal();
  } else if (!page.question) {
    dialog().close();
  }
}

const dialog = () => document.querySelector('dialog');

function header() {
  return h('header', null,
    h('a', {class: 'brand', href: page.link('fleet')}, h('img', {src: '/assets/icon.svg', alt: ''}), 'Croft'),
    h('select', {key: page.model, 'aria-label': 'Model', onchange: event => { location.hash = `#/${encodeURIComponent(event.target.value)}/${tab}`; }},
      [...new Set([page.model, ...models])].sort().map(name => h('option', {key: name, selected: name === page.model}, name))),
    h('nav', {'aria-label': 'Views'}, [...tabs.keys()].filter(mayOpen).map(name =>
      h('a', {href: page.link(name), 'aria-current': name === tab && 'page'}, name[0].toUpperCase() + name.slice(1)))),
    h('div', {class: 'inline'}, h('span', {class: 'quiet'}, caller.name), button('Log out', async () => {
      page.close();
      shut = await session.close().then(() => 'You have logged out.', () => 'This browser has forgotten its session, though the controller could not be told.');
      redraw();
    })));
}

function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function route() {
  const [, model = models[0] ?? 'default', name, id] = location.hash.split('/').map(decode);
  roles = rolesIn(model);
  const [role] = roles;
  const opened = mayOpen(name) ? name : [...tabs.keys()].find(mayOpen);
  const [show, parent] = (id && details.get(name)) || [tabs.get(opened), opened];
  page?.close();
  page = new Page({model, id, user: caller.name, member: role === 'member', operator: role === 'operator', planner: role === 'planner', redraw});
  [tab, view] = [parent, show(page)];
  page.poll(async call => { models = await listModels(call); }, 15000);
  document.title = `${id ?? tab} · ${model} · Croft`;
  draw();
}

const listModels = async call => (await call('ControllerService/ListModels')).models?.map(model => model.name) ?? [];

async function enter() {
  const invitation = new URLSearchParams(location.hash.slice(1));
  const offered = hasSignOn();
  try {
    if (invitation.has('login')) {
      history.replaceState(null, '', invitation.has('model') ? `#/${encodeURIComponent(invitation.get('model'))}/fleet` : '#');
      await session.open(invitation.get('login'));
    }
    if (session.secret) [{caller}, models] = await Promise.all([call('ControllerService/GetController'), listModels(call)]);
    shut = session.secret ? '' : 'You are not logged in.';
  } catch (error) {
    shut = passing(error) ? 'The controller does not answer. Reload to try again.' : invitation.has('login') ? 'This link has been used, or has expired.' : 'This session has ended.';
  }
  signOn = await offered;
  if (shut) draw();
  else route();
}

addEventListener('hashchange', () => {
  if (!caller || shut || location.hash.startsWith('#login=')) return enter();
  route();
  // A reader of the keyboard or of the screen begins again at the top of the new view.
  if (document.activeElement === document.body) document.querySelector('main').focus({preventScroll: true});
  scrollTo(0, 0);
});
enter();
