// The browser's login. All its tabs share one, through local storage. A tab calls with the secret that it has read, and
// not with the one that is stored by now, so it never acts for another user than the one that it names.

import {call, useSecret} from './api.js';

const storageKey = 'croft-session';

// answerTimeout is how many milliseconds the controller has to answer, before the page says that nobody is logged in.
const answerTimeout = 3000;

// openSession trades the code of a link for a session, and stores that.
export async function openSession(code, signal) {
  const {secret} = await call('ControllerService/OpenSession', {code}, signal);
  localStorage.setItem(storageKey, secret);
}

// resumeSession makes this tab use the stored session. It returns false if there is none.
export function resumeSession() {
  const secret = localStorage.getItem(storageKey);
  useSecret(secret);
  return secret !== null;
}

// closeSession has the browser forget the session, even if the controller cannot be told.
export async function closeSession() {
  localStorage.removeItem(storageKey);
  await call('ControllerService/CloseSession', {}, AbortSignal.timeout(answerTimeout));
}

// onSessionChange calls a listener whenever another tab logs in or out.
export function onSessionChange(listener) {
  addEventListener('storage', event => {
    if (event.key === storageKey) listener();
  });
}

// hasSignOn reports whether people can sign in through an identity provider. An engine finds that out in the same way.
export async function hasSignOn() {
  try {
    const response = await fetch('/.well-known/terraform.json', {signal: AbortSignal.timeout(answerTimeout)});
    return 'login.v1' in await response.json();
  } catch {
    return false;
  }
}
