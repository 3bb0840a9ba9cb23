// The controller's API, as Connect's JSON. The session's secret goes in a header and
// never in a cookie, so no other site can make the browser send it.

const storageKey = 'croft-session';

export const session = {
  get secret() { return localStorage.getItem(storageKey); },
  async open(code) { localStorage.setItem(storageKey, (await call('ControllerService/OpenSession', {code})).secret); },
  close: () => call('ControllerService/CloseSession').finally(() => localStorage.removeItem(storageKey)),
};

// hasSignOn says whether people can sign in through an identity provider. An engine finds that out in the same way.
export const hasSignOn = () => fetch('/.well-known/terraform.json').then(response => response.json()).then(services => 'login.v1' in services, () => false);

export class Refusal extends Error {
  constructor({code = 'unknown', message = code}) {
    super(message);
    this.code = code;
  }
}

// passing says whether a failure is the connection's, so that trying again may help.
export const passing = error => !(error instanceof Refusal) || ['unavailable', 'resource_exhausted'].includes(error.code);

async function post(method, type, body, signal) {
  const response = await fetch(`/croft.v1.${method}`, {
    method: 'POST', body, signal, headers: {'Content-Type': type, 'Authorization': `Bearer ${session.secret}`},
  });
  if (!response.ok) throw new Refusal(await response.json().catch(() => ({code: 'unavailable', message: response.statusText})));
  return response;
}

export async function call(method, request = {}, signal) {
  return (await post(method, 'application/json', JSON.stringify(request), signal)).json();
}

// stream yields the messages of a call. Each travels behind a flag and four bytes of length.
export async function* stream(method, request, signal) {
  const json = new TextEncoder().encode(JSON.stringify(request));
  const head = new DataView(new ArrayBuffer(5));
  head.setUint32(1, json.length);
  const reader = (await post(method, 'application/connect+json', new Blob([head, json]), signal)).body.getReader();

  let rest = new Uint8Array();
  const take = async length => {
    const bytes = new Uint8Array(length);
    for (let filled = 0; filled < length;) {
      if (!rest.length) rest = (await reader.read()).value;
      if (!rest) throw new Error('the connection ended');
      const part = rest.subarray(0, length - filled);
      bytes.set(part, filled);
      filled += part.length;
      rest = rest.subarray(part.length);
    }
    return bytes;
  };
  for (;;) {
    const head = new DataView((await take(5)).buffer);
    const message = JSON.parse(new TextDecoder().decode(await take(head.getUint32(1))));
    if (!(head.getUint8(0) & 2)) yield message;
    else if (message.error) throw new Refusal(message.error);
    else return;
  }
}

export const requestId = () => crypto.randomUUID();
