// What keeps a model: its config, its strays, and the controllers' workers.

import {h} from './dom.js';
import {badge, empty, form, heading, loading, section, table, when} from './parts.js';

export function config(page) {
  let values, keys;
  page.poll(async call => { ({values = {}, keys} = await call('ModelService/GetModelConfig', {model: page.model})); }, 5000);

  const editor = (key, value) => form({class: 'inline', key: value}, fields => page.change('ModelService/SetModelConfig',
    fields.value.trim() ? {model: page.model, values: {[key.name]: fields.value.trim()}} : {model: page.model, resetKeys: [key.name]},
    {done: fields.value.trim() ? `Set ${key.name}.` : `Reset ${key.name}.`}),
  h('input', {name: 'value', value, placeholder: key.default, 'aria-label': key.name, autocapitalize: 'off', spellcheck: 'false'}),
  h('button', {'aria-label': `Save ${key.name}`}, 'Save'));

  return () => !keys ? loading() : [
    heading('Config', page.operator && h('span', {class: 'quiet'}, 'Running workers follow at once. An empty value is the default.')),
    h('section', {class: 'card'}, table(['Key', 'Value', 'Meaning'], keys.map(key => [key.name,
      h('code', null, key.name), page.operator ? editor(key, values[key.name] ?? '') : values[key.name] ?? key.default, key.description]))),
  ];
}

export function strays(page) {
  let ledger;
  page.poll(async call => { ledger = await call('ModelService/Harvest', {model: page.model, skipSweep: true}); });
  const list = (all, none) => !all ? empty(none) : table(['Instance', 'Owner', 'Since', 'What will happen', 'Note'],
    all.slice(0, 1000).map(loose => [`${loose.owner} ${loose.id}`, h('code', null, loose.id), loose.owner, when(loose.since), loose.fate, loose.message]));
  return () => !ledger ? loading() : [
    heading('Strays', h('span', {class: 'quiet'}, 'Instances that no machine holds, as the last sweep saw them.')),
    section(`Strays: ${ledger.strays?.length ?? 0}`, list(ledger.strays, 'There are none.')),
    section(`Kept: ${ledger.kept?.length ?? 0}`, list(ledger.kept, 'None was kept.')),
  ];
}

function tree(workers) {
  return workers && h('ul', {class: 'tree'}, workers.map(worker => h('li', {key: worker.name},
    h('b', null, worker.name), ' ', badge(worker.state), ' ',
    h('span', {class: 'quiet'}, Object.entries({...worker.restarts && {restarts: worker.restarts}, ...worker.gauges}).map(pair => pair.join(' ')).join(' · ')),
    worker.lastError && h('p', {class: 'notice warn'}, `Last error: ${worker.lastError}`),
    tree(worker.workers))));
}

export function workers(page) {
  let all;
  page.poll(async call => {
    const {controllers} = await call('ControllerService/ListControllers');
    all = await Promise.all(controllers.map(async controller => ({
      ...controller, ...await call('ControllerService/GetControllerReport', {controller: controller.name}).catch(error => ({error})),
    })));
  });
  return () => !all ? loading() : [
    heading('Workers'),
    all.map(controller => h('section', {class: 'card', key: controller.name},
      h('div', {class: 'heading'}, h('h2', null, controller.name), badge(controller.status), h('span', {class: 'quiet'}, controller.addresses?.join(', '))),
      controller.error ? empty(controller.error.message) : tree(controller.worker.workers))),
  ];
}
