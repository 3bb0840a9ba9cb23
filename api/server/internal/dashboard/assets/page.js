// A Page is what a view has for as long as it is shown: its route, its user, its live data, and a way to change something.
// A view is a function that takes a page, begins its loads, and returns a function that describes what to draw.

import {call, isTransient} from './api.js';
import {Loader} from './loader.js';
import {clearNotice, showNotice} from './notice.js';
import {ask} from './question.js';

// linkTo returns the address of a view. Only a view of one thing has an id.
export function linkTo(model, view, id) {
  return `#/${[model, view, id].filter(Boolean).map(encodeURIComponent).join('/')}`;
}

export class Page extends Loader {
  // Role is the user's strongest role in the model.
  constructor({model, id, user, role, onSessionEnd}) {
    super(onSessionEnd);
    this.model = model;
    this.id = id;
    this.user = user;
    this.role = role;
    this.isOperator = role === 'operator';
    this.isPlanner = role === 'planner';
    this.isMember = role === 'member';
  }

  link(view, id) {
    return linkTo(this.model, view, id);
  }

  // lookUp makes a call that changes nothing, to prepare a question. If that fails, it says why and returns null.
  async lookUp(method, request) {
    try {
      return await call(method, request);
    } catch (error) {
      showNotice('bad', error.message);
      return null;
    }
  }

  // change makes a call, and says how it went. With a question, it asks first. While it waits for the answer of the
  // call it says working, and after a success it says done. It returns the response, or null if there is none.
  async change(method, request, {question, working, done}) {
    if (this.isClosed) return null;
    clearNotice();
    if (question && !await ask(question)) return null;

    if (working) showNotice('wait', working);
    try {
      const response = await call(method, request);
      showNotice('good', done);
      return response;
    } catch (error) {
      const outcome = isTransient(error) ? 'The controller did not answer, so this may or may not have happened' : 'That was refused';
      showNotice('bad', `${outcome}: ${error.message}`);
      return null;
    } finally {
      this.refresh();
    }
  }
}
