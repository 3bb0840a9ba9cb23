// The dashboard begins here. It logs in, and opens a Page (page.js) for the view that the address leads to (routes.js).

import {call, isTransient} from './api.js';
import {ignoreRepeatedPresses} from './controls.js';
import {h} from './dom.js';
import {frame, gate} from './frame.js';
import {clearNotice, showNotice} from './notice.js';
import {Page, linkTo} from './page.js';
import {loading} from './parts.js';
import {keepHeartbeat, listModels, watchModels} from './pulse.js';
import {withdrawQuestion} from './question.js';
import {findRoute} from './routes.js';
import {show} from './screen.js';
import {closeSession, hasSignOn, onSessionChange, openSession, resumeSession} from './session.js';

const sessionEnded = 'This session has ended.';

// logInTimeout is how many milliseconds the controller has to answer the calls of a login.
const logInTimeout = 10000;

// caller is the session's token. It is null while nobody is logged in.
let caller = null;
let models = [];
let currentPage = null;

// pendingLogin is aborted when another login, or a logout, overtakes one.
let pendingLogin = new AbortController();

function closePage() {
  withdrawQuestion();
  clearNotice();
  currentPage?.close();
  currentPage = null;
}

function openPage() {
  closePage();
  const route = findRoute(location.hash, caller, models[0]?.name ?? 'default');
  const onSessionEnd = () => showGate(sessionEnded);
  const page = new Page({model: route.model, id: route.id, user: caller.name, role: route.role, onSessionEnd});
  const drawView = route.view(page);
  currentPage = page;

  const findModel = () => models.find(model => model.name === route.model || model.uuid === route.model);
  let model = findModel();
  watchModels(page, listed => {
    models = listed;
    const found = findModel() ?? null;
    // A model that takes the name of a removed one has nothing in common with what the view has loaded.
    const isAnother = found && model !== undefined && found.uuid !== model?.uuid;
    model = found;
    if (isAnother) openPage();
  });
  keepHeartbeat(page);

  document.title = `${route.id ?? route.tab} · ${route.model} · Croft`;
  show(() => frame({route, page, model, models, drawView, logOut}));
}

// leave takes all that the last user saw off the screen.
function leave() {
  closePage();
  pendingLogin.abort();
  pendingLogin = new AbortController();
  caller = null;
  show(() => h('main', {class: 'gate'}, loading()));
}

async function showGate(reason) {
  leave();
  const {signal} = pendingLogin;
  const offersSignOn = await hasSignOn();
  if (!signal.aborted) show(() => gate(reason, offersSignOn));
}

async function logOut() {
  leave();
  try {
    await closeSession();
    await showGate('You have logged out.');
  } catch {
    await showGate('This browser has forgotten its session, though the controller could not be told.');
  }
}

// logIn uses the code of a link, #login=CODE&model=MODEL, or else the session that the browser has.
async function logIn() {
  leave();
  const {signal} = pendingLogin;
  const invitation = new URLSearchParams(location.hash.slice(1));
  const isInvited = invitation.has('login');
  const timeout = AbortSignal.timeout(logInTimeout);
  const callInTime = (method, request) => call(method, request, timeout);
  try {
    if (isInvited) {
      history.replaceState(null, '', linkTo(invitation.get('model')));
      await openSession(invitation.get('login'), timeout);
    }
    if (!resumeSession()) return await showGate('You are not logged in.');

    const [controller, listed] = await Promise.all([callInTime('ControllerService/GetController'), listModels(callInTime)]);
    signal.throwIfAborted();
    caller = controller.caller;
    models = listed;
  } catch (error) {
    if (signal.aborted) return;
    if (isTransient(error)) return showGate('The controller does not answer. Reload to try again.');
    return showGate(isInvited ? 'This link has been used, or has expired.' : sessionEnded);
  }
  openPage();
}

addEventListener('hashchange', () => {
  if (!caller || location.hash.startsWith('#login=')) {
    logIn();
    return;
  }
  openPage();
  scrollTo(0, 0);
});

onSessionChange(async () => {
  const formerUser = caller?.name;
  await logIn();
  if (caller && caller.name !== formerUser) showNotice('warn', `Another tab has logged in. This one now acts as ${caller.name} too.`);
});

ignoreRepeatedPresses();
logIn();
