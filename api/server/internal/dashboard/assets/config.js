// The config of a model.

import {settingForm, submitButton} from './controls.js';
import {h} from './dom.js';
import {harvestModeKey, harvestModes, harvestQuestion, needsQuestion} from './harvestmode.js';
import {code, heading, loading, long, quiet, section, table} from './parts.js';

const pollInterval = 5000;

export function configView(page) {
  let keys = null;

  // values has only the keys that are set.
  let values = {};

  page.poll(async call => {
    const response = await call('ModelService/GetModelConfig', {model: page.model});
    keys = response.keys;
    values = response.values ?? {};
  }, pollInterval);

  const valueOf = key => values[key.name] ?? key.default;

  // save resets the key if the value is empty.
  async function save(key, value) {
    const config = Object.fromEntries(keys.map(each => [each.name, valueOf(each)]));
    config[key.name] = value || key.default;

    let question = null;
    if (needsQuestion(key.name, config)) {
      const harvest = await page.lookUp('ModelService/Harvest', {model: page.model, skipSweep: true});
      if (!harvest) return null;
      question = harvestQuestion(key.name, config, harvest.strays?.length ?? 0);
    }
    const change = value ? {values: {[key.name]: value}} : {resetKeys: [key.name]};
    const done = value ? `Set ${key.name}.` : `Reset ${key.name}.`;
    return page.change('ModelService/SetModelConfig', {model: page.model, ...change}, {question, done});
  }

  const saveButton = key => submitButton('Save', {'aria-label': `Save ${key.name}`});

  function modeForm(key) {
    const choice = ([mode, {meaning}]) => h('label', {key: mode},
      h('input', {type: 'radio', name: 'value', value: mode, checked: mode === valueOf(key), disabled: !page.isOperator}),
      code(mode),
      h('span', null, meaning, mode === key.default && quiet(' This is the default.')));
    return settingForm({class: 'choices'}, fields => save(key, fields.value),
      h('div', {role: 'radiogroup', 'aria-label': key.name}, Object.entries(harvestModes).map(choice)),
      page.isOperator && saveButton(key));
  }

  function valueCell(key) {
    if (!page.isOperator) return valueOf(key) && long([valueOf(key), !(key.name in values) && quiet(' (default)')]);
    const field = {name: 'value', value: values[key.name] ?? '', placeholder: key.default, 'aria-label': key.name};
    return settingForm({class: 'inline'}, fields => save(key, fields.value.trim()),
      h('input', {...field, autocapitalize: 'off', spellcheck: 'false'}),
      saveButton(key));
  }

  return () => {
    if (!keys) return loading();
    const modeKey = keys.find(key => key.name === harvestModeKey);
    return [
      heading('Config', page.isOperator && quiet('A change holds at once. An empty value is the default.')),
      section('Harvest mode', h('p', null, code(harvestModeKey), ' says which instances Croft may destroy.'), modeForm(modeKey)),
      section('Other keys', table(keys.filter(key => key !== modeKey), key => key.name, {
        Key: key => h('code', {class: 'figure'}, key.name),
        Value: valueCell,
        Meaning: key => key.description,
      })),
    ];
  };
}
