// The keys of a model's config that decide which instances are destroyed unasked, and the question before a change of one.

import {count} from './words.js';

export const harvestModeKey = 'provisioner-harvest-mode';

// guardKeys hold the destroying of strays back.
const guardKeys = ['harvest-grace', 'harvest-limit'];

export const harvestModes = {
  destroyed: {destroysRemoved: true, destroysStrays: false, meaning: 'Destroy the instances of removed machines, and only report strays.'},
  all: {destroysRemoved: true, destroysStrays: true, meaning: 'Destroy the instances of removed machines, and strays too.'},
  unknown: {destroysRemoved: false, destroysStrays: true, meaning: 'Keep the instances of removed machines, and destroy strays.'},
  none: {destroysRemoved: false, destroysStrays: false, meaning: 'Destroy nothing.'},
};

// needsQuestion reports whether a change of a key can destroy instances, or leave them running. Config has the value
// of every key after the change.
export function needsQuestion(key, config) {
  return key === harvestModeKey || (guardKeys.includes(key) && harvestModes[config[harvestModeKey]].destroysStrays);
}

// harvestQuestion says what a config does, in a model that has some number of strays.
export function harvestQuestion(key, config, strays) {
  const {destroysRemoved, destroysStrays} = harvestModes[config[harvestModeKey]];
  const guards = `once it has been seen for ${config['harvest-grace']}, unless its cloud or host has more than ${config['harvest-limit']}`;
  return {
    title: `Set ${key} to ${config[key]}?`,
    consequences: [
      destroysStrays ? `Each stray is destroyed unasked, ${guards}.` : 'Strays are only reported.',
      destroysStrays && `The model has ${count(strays, 'stray')} now.`,
      destroysRemoved ?
        'The instance of a removed machine is destroyed.' :
        'The instance of a removed machine keeps running, and the cloud may charge for it until you destroy it.',
    ],
    yes: 'Set it',
  };
}
