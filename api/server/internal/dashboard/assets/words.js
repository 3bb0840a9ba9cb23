// Numbers, lists and durations, as people write them.

export const number = n => n.toLocaleString('en');

// count returns "1 machine", "2 machines" and so on.
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

// maxListed is the most items that a sentence names.
const maxListed = 20;

// list returns "a, b and c".
export function list(items) {
  const named = items.slice(0, maxListed);
  if (items.length > maxListed) named.push(count(items.length - maxListed, 'other'));
  return new Intl.ListFormat('en-GB').format(named);
}

// nameMachines returns "machine 1" or "machines 1 and 2".
export const nameMachines = ids => `${ids.length === 1 ? 'machine' : 'machines'} ${list(ids)}`;

// pairs returns a map as "a=1, b=2".
export const pairs = (map = {}) => Object.entries(map).map(([key, value]) => `${key}=${value}`).sort().join(', ');

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  if (seconds < 7200) return `${Number((seconds / 60).toFixed(1))} min`;
  return `${Number((seconds / 3600).toFixed(1))} h`;
}

export const capitalize = text => text.charAt(0).toUpperCase() + text.slice(1);

// asSentence is for the controller's messages, which begin in lower case. One that ends in a command gets no full stop.
export const asSentence = message => capitalize(message) + (/: croft [^;]*$|[.?]$/.test(message) ? '' : '.');
