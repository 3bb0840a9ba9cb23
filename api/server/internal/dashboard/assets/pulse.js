// Notices what no view would: a controller that has stopped answering without closing its connections, a session that
// has ended, and a model that has gone.

import {call} from './api.js';

// These are in milliseconds.
const heartbeatInterval = 2000;
const heartbeatTimeout = 4000;
const modelsInterval = 4000;

// After this many heartbeats have been missed in a row, a stream that still looks open may be dead.
const missesBeforeReconnect = 2;

// keepHeartbeat makes a page offline while the controller does not answer a small call in time.
export function keepHeartbeat(page) {
  let misses = 0;
  page.poll(async () => {
    try {
      await call('ControllerService/GetController', {}, AbortSignal.timeout(heartbeatTimeout));
    } catch (error) {
      misses++;
      throw error;
    }
    if (misses >= missesBeforeReconnect) page.reconnect();
    misses = 0;
  }, heartbeatInterval);
}

export async function listModels(callAPI) {
  const {models = []} = await callAPI('ControllerService/ListModels');
  return models;
}

// watchModels passes the models that the user may see to receive, every few seconds.
export function watchModels(page, receive) {
  page.poll(async callAPI => receive(await listModels(callAPI)), modelsInterval);
}
