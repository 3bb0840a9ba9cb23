// What makes a long list usable: a search, and a limit that the user can raise.

import {button} from './controls.js';
import {h} from './dom.js';
import {redraw} from './screen.js';
import {number} from './words.js';

// A Search has the text of a search box.
export class Search {
  #query = '';

  get isEmpty() {
    return this.#query === '';
  }

  // finds reports whether a result of searchableText has the query in it.
  finds(text) {
    return text.includes(this.#query);
  }

  box(label, placeholder) {
    const oninput = event => {
      this.#query = event.target.value.trim().toLowerCase();
      redraw();
    };
    return h('input', {type: 'search', 'aria-label': label, placeholder, oninput});
  }
}

export const searchableText = (...values) => values.join(' ').toLowerCase();

// step is how many more items a list shows at each request.
const step = 500;

// Limits remembers how much more of each of some lists the user has asked for.
export class Limits {
  #extra = new Map();

  // cut returns the items of a list that are shown, and a button for more if any is left out.
  cut(listName, items, initialLimit) {
    const extra = this.#extra.get(listName) ?? 0;
    const shown = items.slice(0, initialLimit + extra);
    const hidden = items.length - shown.length;

    const showMore = () => {
      this.#extra.set(listName, extra + step);
      redraw();
    };
    const label = hidden > step ? `Show ${step} of ${number(hidden)} more` : `Show ${hidden} more`;
    return {shown, moreButton: hidden > 0 && button(label, showMore, {class: 'more'})};
  }
}
