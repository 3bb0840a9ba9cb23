// A Page is what one view has for as long as it is shown: its route, its ways to
// keep data live, and its way to change something.

import {call, passing, stream} from './api.js';

const pause = ms => new Promise(resolve => setTimeout(resolve, ms));

// A browser allows six connections without TLS, so a tab that is hidden holds none.
async function visible(signal) {
  while (document.hidden && !signal.aborted) {
    await new Promise(resolve => document.addEventListener('visibilitychange', resolve, {once: true}));
  }
}

export class Page {
  #life = new AbortController();
  #polls = [];

  // failure ended a load. offline is set while loads are being tried again.
  failure = null;
  offline = false;
  notice = null;
  question = null;

  constructor({model, id, user, member, operator, planner, redraw}) {
    Object.assign(this, {model, id, user, member, operator, planner, redraw});
  }

  close() { this.#life.abort(); }

  link(view, id) { return `#/${[this.model, view, id].filter(Boolean).map(encodeURIComponent).join('/')}`; }

  // follow shows each message of a stream to take, and opens the stream again when it breaks.
  follow(method, request, take) {
    this.#persist(async signal => {
      let first = true;
      for await (const message of stream(method, request(), signal)) {
        take(message, first);
        first = false;
        this.#answered();
      }
      return true;
    });
  }

  // poll is for what the API has no stream of. It also runs after each change.
  poll(load, every = 3000) {
    this.#polls.push(load);
    this.#persist(signal => this.#fetch(load, signal).then(() => pause(every)));
  }

  // load is for what is read once.
  load(load) { this.#persist(signal => this.#fetch(load, signal).then(() => true)); }

  async #fetch(load, signal) {
    await load((method, request) => call(method, request, signal));
    this.#answered();
  }

  #answered() {
    this.offline = false;
    this.redraw();
  }

  async #persist(attempt) {
    const life = this.#life.signal;
    for (let done = false; !done;) {
      await visible(life);
      if (life.aborted) return;
      const shown = new AbortController();
      document.addEventListener('visibilitychange', () => shown.abort(), {signal: shown.signal});
      const signal = AbortSignal.any([life, shown.signal]);
      try {
        done = await attempt(signal);
      } catch (error) {
        if (signal.aborted) continue;
        if (passing(error)) this.offline = true;
        else [this.failure, done] = [error, true];
        this.redraw();
        await pause(1000);
      } finally {
        shown.abort();
      }
    }
  }

  // rehearse returns what a change would do, or says why that is refused and returns null.
  async rehearse(method, request) {
    try {
      return await call(method, {...request, dryRun: true});
    } catch (error) {
      this.notice = {text: error.message, bad: true};
      this.redraw();
      return null;
    }
  }

  // change makes a call and says how it went. With a question, it asks first.
  async change(method, request, {done, question}) {
    this.notice = null;
    if (question && !await this.#ask(question)) return null;
    let response = null;
    try {
      response = await call(method, request);
      this.notice = {text: done};
    } catch (error) {
      this.notice = {text: passing(error) ? `The controller did not answer, so this may or may not have happened: ${error.message}` : error.message, bad: true};
    }
    this.redraw();
    for (const load of this.#polls) this.load(load);
    return response;
  }

  #ask(question) {
    return new Promise(resolve => {
      this.question = {...question, answer: yes => {
        this.question = null;
        this.redraw();
        resolve(yes);
      }};
      this.redraw();
    });
  }
}
