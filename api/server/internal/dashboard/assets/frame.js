// What stands around every view: the header, and the warnings that hold for all of them.

import {button} from './controls.js';
import {h} from './dom.js';
import {noticeArea} from './notice.js';
import {linkTo} from './page.js';
import {code, heading, notice, quiet} from './parts.js';
import {questionDialog} from './question.js';
import {asSentence, capitalize} from './words.js';

// frame draws a page. Its model is undefined until it has been looked up, and null if there is no such model.
export function frame({route, page, model, models, drawView, logOut}) {
  return [
    button('Skip to the content', () => document.querySelector('main').focus(), {class: 'skip'}),
    header(route, page, models, logOut),
    h('div', {class: 'banner', role: 'alert'},
      page.isOffline && notice('bad', 'The controller does not answer, so this may be out of date. Trying again…')),
    h('main', {key: location.hash, tabindex: -1, class: page.isOffline ? 'stale' : undefined},
      content(route, page, model, models, drawView)),
    noticeArea(),
    questionDialog(),
  ];
}

// gate is all that a browser without a session shows.
export function gate(reason, offersSignOn) {
  return h('main', {class: 'gate'},
    h('h1', null, 'Croft'),
    h('p', {role: 'alert'}, reason),
    offersSignOn && h('p', null, h('a', {href: '/sso/login'}, 'Sign in')),
    h('p', null, offersSignOn ? 'With a token, open the link from: ' : 'To log in, open the link from: ', code('croft dashboard')));
}

function header(route, page, models, logOut) {
  const tabLink = tab => h('a', {key: tab, href: page.link(tab), 'aria-current': tab === route.tab && 'page'}, capitalize(tab));
  return h('header', null,
    h('a', {class: 'brand', href: page.link(route.tabs[0])}, h('img', {src: '/assets/icon.svg', alt: ''}), 'Croft'),
    modelPicker(route, models),
    h('nav', {'aria-label': 'Views'}, route.tabs.map(tabLink)),
    h('div', {class: 'inline user'}, quiet(page.user), button('Log out', logOut)));
}

function modelPicker(route, models) {
  const names = new Set([route.model, ...models.map(model => model.name)]);
  const onchange = event => {
    location.hash = linkTo(event.target.value, route.tab);
  };
  return h('select', {'aria-label': 'Model', onchange},
    [...names].sort().map(name => h('option', {key: name, selected: name === route.model}, name)));
}

function content(route, page, model, models, drawView) {
  const isAboutModel = route.tab !== 'workers';
  if (isAboutModel && model === null) return missingModel(route, models);
  if (page.failure) return h('p', {class: 'notice bad', role: 'alert'}, asSentence(page.failure.message));
  return [isAboutModel && modelWarning(model), drawView()];
}

function modelWarning(model) {
  return model?.message && notice('warn', `Model ${model.name}: ${model.message}`);
}

function missingModel(route, models) {
  const modelLink = ({name}) => h('li', {key: name}, h('a', {href: linkTo(name, route.tab)}, name));
  return [
    heading(`There is no model ${route.model}`),
    h('p', {role: 'alert'}, 'It has been removed, or it was never there, or you have no role in it.'),
    models.length > 0 && [h('p', null, 'You can open these:'), h('ul', null, models.map(modelLink))],
  ];
}
