// A tone says how a status is drawn. Each has a sign as well as a colour, and is a class of the style sheet.

import {h} from './dom.js';

// The tones are in the order of how much they matter.
const tones = {
  bad: {sign: '✕', statuses: ['error', 'missing', 'failed', 'lost', 'locked', 'suspended']},
  warn: {sign: '▲', statuses: ['down', 'off', 'degraded', 'paused', 'away']},
  wait: {sign: '◐', statuses: ['pending', 'allocating', 'starting', 'scaling', 'rolling', 'applying', 'destroying']},
  gone: {sign: '○', statuses: []},
  good: {sign: '✓', statuses: ['started', 'running', 'ready', 'available', 'applied', 'succeeded', 'alive']},
};
const toneNames = Object.keys(tones);

export const toneOf = status => toneNames.find(tone => tones[tone].statuses.includes(status)) ?? 'gone';

// rankOf is 0 for the worst tone.
export const rankOf = tone => toneNames.indexOf(tone);

export const isTrouble = tone => tone === 'bad' || tone === 'warn';

export const sign = tone => h('span', {class: 'sign', 'aria-hidden': 'true'}, tones[tone].sign);

export const badge = (status, tone = toneOf(status)) => h('span', {class: `badge ${tone}`}, sign(tone), status);
