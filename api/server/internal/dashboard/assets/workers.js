// The tree of each controller's workers.

import {h} from './dom.js';
import {card, cardHeading, empty, heading, loading, notice, quiet} from './parts.js';
import {badge} from './tones.js';
import {asSentence} from './words.js';

export function workersView(page) {
  let controllers = null;
  page.poll(async call => {
    const response = await call('ControllerService/ListControllers');
    controllers = await Promise.all(response.controllers.map(controller => withReport(call, controller)));
  });
  return () => controllers ? [heading('Workers'), controllers.map(controllerCard)] : loading();
}

// withReport adds a controller's root worker, or why that cannot be had. A controller that is away must not hide the others.
async function withReport(call, controller) {
  try {
    const {worker} = await call('ControllerService/GetControllerReport', {controller: controller.name});
    return {...controller, worker};
  } catch (error) {
    return {...controller, error};
  }
}

function controllerCard({name, status, version, addresses = [], worker, error}) {
  return card(name,
    cardHeading(name, badge(status), quiet([version, ...addresses].filter(Boolean).join(' · '))),
    error ? empty(asSentence(error.message)) : tree(worker.workers));
}

function tree(workers) {
  return workers && h('ul', {class: 'tree'}, workers.map(workerItem));
}

function workerItem({name, state, restarts, gauges = {}, lastError, workers}) {
  const figures = Object.entries(gauges).sort().map(([gauge, value]) => `${gauge} ${value}`);
  if (restarts) figures.unshift(`restarts ${restarts}`);
  return h('li', {key: name},
    h('b', null, name), ' ', badge(state), ' ', quiet(figures.join(' · ')),
    lastError && notice('warn', `Last error: ${lastError}`),
    tree(workers));
}
