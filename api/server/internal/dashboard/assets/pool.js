// One pool: why it has its size, its figures, and its definition.

import {watchDemand} from './demand.js';
import {h} from './dom.js';
import {code, facts, heading, loading, notice, section, when} from './parts.js';
import {scaleForm} from './scale.js';
import {badge, isTrouble, toneOf} from './tones.js';
import {asSentence, count, number} from './words.js';

export function poolView(page) {
  let detail = null;
  page.poll(async call => {
    detail = await call('ModelService/GetPool', {model: page.model, pool: page.id});
  });
  const plotOf = watchDemand(page, () => detail ? [detail.pool] : []);

  return () => {
    if (!detail) return loading();
    const {pool, reason, definition = []} = detail;
    const tone = toneOf(pool.status);
    return [
      heading(`Pool ${pool.name}`, badge(pool.status), scaleForm(page, pool)),
      pool.message && notice(isTrouble(tone) ? tone : 'wait', asSentence(pool.message)),
      section('Now', figures(pool, reason), plotOf(pool)),
      section('Definition', definitionFacts(definition)),
    ];
  };
}

function figures({ready = 0, count: wanted = 0, busy = 0, idle = 0, outdated = 0, waiting = 0, expires}, reason) {
  return facts({
    Size: asSentence(reason),
    Ready: `${number(ready)} of ${number(wanted)}`,
    Busy: number(busy),
    Idle: number(idle),
    Outdated: number(outdated),
    Waiting: count(waiting, 'job'),
    Expires: when(expires),
  });
}

// A key that is a list comes once for each of its items.
function definitionFacts(definition) {
  const linesByKey = {};
  for (const {name, value} of definition) {
    linesByKey[name] ??= [];
    linesByKey[name].push(h('div', null, code(value)));
  }
  return facts(linesByKey);
}
