// A Loader keeps the data of one view live, until it is closed.

import {call, isTransient, stream} from './api.js';
import {redraw} from './screen.js';

// These are in milliseconds.
const defaultPollInterval = 3000;
const retryDelay = 1000;

export class Loader {
  // failure is the error that has ended a load for good, if any has.
  failure = null;

  #isClosed = false;

  // #attempts has an AbortController for each attempt that is under way.
  #attempts = new Set();

  // #retrying has the loads whose latest attempt has failed.
  #retrying = new Set();

  // #refresh is aborted to end the pauses of polls, and is then replaced.
  #refresh = new AbortController();

  #onSessionEnd;

  constructor(onSessionEnd) {
    this.#onSessionEnd = onSessionEnd;
  }

  get isClosed() {
    return this.#isClosed;
  }

  // isOffline is true while the controller does not answer a load.
  get isOffline() {
    return this.#retrying.size > 0;
  }

  close() {
    this.#isClosed = true;
    this.reconnect();
  }

  // reconnect gives up every call that is under way, and makes it anew.
  reconnect() {
    for (const attempt of this.#attempts) attempt.abort();
  }

  // refresh has every poll read again at once.
  refresh() {
    this.#refresh.abort();
    this.#refresh = new AbortController();
  }

  // follow passes each message of a stream to receive, with whether it is the first of its connection. It opens the
  // stream again when that breaks, with a new result of makeRequest.
  follow(method, makeRequest, receive) {
    this.#keepTrying(async (signal, answered) => {
      let isFirst = true;
      for await (const message of stream(method, makeRequest(), signal)) {
        receive(message, isFirst);
        isFirst = false;
        answered();
      }
    });
  }

  // poll runs read again and again, for what the API has no stream of. Read gets the function to make its calls with.
  poll(read, interval = defaultPollInterval) {
    this.#keepTrying(async (signal, answered) => {
      for (;;) {
        signal.throwIfAborted();
        // This is taken before the read, so that a refresh during the read is not missed.
        const refreshed = this.#refresh.signal;
        await read((method, request) => call(method, request, signal));
        answered();
        await pause(interval, AbortSignal.any([signal, refreshed]));
      }
    });
  }

  // #keepTrying runs a load until it ends, or fails for good. A browser allows six connections without TLS, so a tab
  // that is hidden holds none.
  async #keepTrying(load) {
    const answered = () => {
      this.#retrying.delete(load);
      redraw();
    };

    for (;;) {
      await untilVisible();
      if (this.#isClosed) return;

      const attempt = new AbortController();
      this.#attempts.add(attempt);
      document.addEventListener('visibilitychange', () => attempt.abort(), {signal: attempt.signal});
      try {
        await load(attempt.signal, answered);
        answered();
        return;
      } catch (error) {
        if (attempt.signal.aborted) continue;
        if (!isTransient(error)) {
          this.failure = error;
          answered();
          if (error.code === 'unauthenticated') this.#onSessionEnd();
          return;
        }
        this.#retrying.add(load);
        redraw();
        await pause(retryDelay, attempt.signal);
      } finally {
        attempt.abort();
        this.#attempts.delete(attempt);
      }
    }
  }
}

// pause ends after some milliseconds, or when a signal is aborted.
function pause(milliseconds, signal) {
  return new Promise(resolve => {
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener('abort', end);
      resolve();
    };
    const timer = setTimeout(end, signal.aborted ? 0 : milliseconds);
    signal.addEventListener('abort', end);
  });
}

async function untilVisible() {
  while (document.hidden) {
    await new Promise(resolve => document.addEventListener('visibilitychange', resolve, {once: true}));
  }
}
