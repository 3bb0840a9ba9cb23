// Calls to the controller's API, in Connect's JSON. That leaves out every field which is empty, zero or false.

let secret = null;

// useSecret sets the session in whose name calls are made. Its secret goes in a header and never in a cookie, so no
// other site can make the browser send it.
export function useSecret(sessionSecret) {
  secret = sessionSecret;
}

// An ApiError has one of Connect's codes. A connection that fails has the code "unavailable".
export class ApiError extends Error {
  constructor({code = 'unknown', message = code}) {
    super(message);
    this.code = code;
  }
}

// isTransient reports whether trying again may help.
export const isTransient = error => ['unavailable', 'resource_exhausted', 'deadline_exceeded'].includes(error.code);

export const newRequestId = () => crypto.randomUUID();

function throwUnavailable(cause) {
  throw new ApiError({code: 'unavailable', message: cause.message});
}

async function post(method, contentType, body, signal) {
  const headers = {'Content-Type': contentType, 'Authorization': `Bearer ${secret}`};
  const response = await fetch(`/croft.v1.${method}`, {method: 'POST', headers, body, signal}).catch(throwUnavailable);
  if (!response.ok) {
    // An answer that is not JSON has come from a proxy, in place of the controller.
    throw new ApiError(await response.json().catch(() => ({code: 'unavailable', message: response.statusText})));
  }
  return response;
}

// call returns the response of a method, which is named as in "ModelService/GetPool".
export async function call(method, request = {}, signal) {
  const response = await post(method, 'application/json', JSON.stringify(request), signal);
  return response.json().catch(throwUnavailable);
}

// Each message of a stream follows a header, which has a byte of flags and four bytes of length.
const headerSize = 5;
const endOfStreamFlag = 2;

// stream yields the messages of a streaming method.
export async function* stream(method, request, signal) {
  const response = await post(method, 'application/connect+json', encodeMessage(request), signal);
  const read = byteReader(response.body);
  for (;;) {
    const header = new DataView((await read(headerSize)).buffer);
    const message = JSON.parse(new TextDecoder().decode(await read(header.getUint32(1))));
    if (header.getUint8(0) & endOfStreamFlag) {
      if (message.error) throw new ApiError(message.error);
      return;
    }
    yield message;
  }
}

function encodeMessage(message) {
  const json = new TextEncoder().encode(JSON.stringify(message));
  const header = new DataView(new ArrayBuffer(headerSize));
  header.setUint32(1, json.length);
  return new Blob([header, json]);
}

// byteReader returns a function that reads exactly the number of bytes that it is asked for.
function byteReader(body) {
  const reader = body.getReader();
  let unread = new Uint8Array();

  return async length => {
    const bytes = new Uint8Array(length);
    let filled = 0;
    while (filled < length) {
      if (unread.length === 0) {
        const chunk = await reader.read().catch(throwUnavailable);
        if (chunk.done) throw new ApiError({code: 'unavailable', message: 'the connection ended'});
        unread = chunk.value;
      }
      const part = unread.subarray(0, length - filled);
      bytes.set(part, filled);
      filled += part.length;
      unread = unread.subarray(part.length);
    }
    return bytes;
  };
}
