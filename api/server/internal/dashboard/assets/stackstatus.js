// How a stack stands, in badges and in words.

import {badge, toneOf} from './tones.js';
import {count} from './words.js';

// A stack that a job holds is about to be brought up to date.
const isOutdated = stack => stack.outdated && !stack.job;

// conditionOfStack returns the word that matters most about a stack, and its tone.
export function conditionOfStack(stack) {
  if (stack.status !== 'applied') return {word: stack.status, tone: toneOf(stack.status)};
  if (stack.drifted) return {word: 'drifted', tone: 'warn'};
  if (stack.outdated) return {word: 'outdated', tone: 'wait'};
  return {word: 'applied', tone: 'good'};
}

export function stackBadges(stack) {
  return [badge(stack.status), ' ', stack.drifted && badge('drifted', 'warn'), ' ', isOutdated(stack) && badge('outdated', 'wait')];
}

// stackMessage says all that needs attention besides the badges. It is empty if nothing does.
export function stackMessage(stack) {
  const clauses = [
    stack.lacksCode && 'it has no code in Croft',
    stack.unrecorded && `its state lacks ${count(stack.unrecorded.length, 'unrecorded resource')}`,
    stack.message,
  ];
  return clauses.filter(Boolean).join('; ');
}
