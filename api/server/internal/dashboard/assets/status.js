// The live status of a model, and what it says of each machine.

// watchStatus keeps a model's status. Summarize returns what is kept of a machine, or null for one that is of no interest.
// The result has no model until the first message has come.
export function watchStatus(page, summarize) {
  const status = {model: null, pools: [], driftedStacks: [], machines: new Map()};

  page.follow('ModelService/WatchStatus', () => ({model: page.model}), (event, isFirst) => {
    status.model = event.status.model;
    status.pools = event.status.pools ?? [];
    status.driftedStacks = event.status.driftedStacks ?? [];

    if (isFirst) status.machines.clear();
    for (const machine of event.status.machines ?? []) {
      const summary = summarize(machine);
      if (summary) {
        status.machines.set(machine.id, summary);
      } else {
        status.machines.delete(machine.id);
      }
    }
    for (const id of event.removed ?? []) status.machines.delete(id);
  });
  return status;
}

// conditionOf sums a machine up in a word, with its tone and its cause. The first rule that fits wins.
export function conditionOf({life, agent, instance, run, busy, power}) {
  const anyMessage = instance.message ?? agent.message;

  if (instance.status === 'error' || instance.status === 'missing') return {word: instance.status, tone: 'bad', message: instance.message};
  if (agent.status === 'error') return {word: 'error', tone: 'bad', message: agent.message};
  if (life !== 'alive') return {word: 'leaving', tone: destroyFails(instance) ? 'warn' : 'gone', message: anyMessage};
  if (power === 'off') return {word: 'stopped', tone: 'gone', message: instance.message};
  if (power) return {word: power, tone: 'wait', message: anyMessage};
  if (instance.status === 'off') return {word: 'off', tone: 'warn', message: instance.message};
  if (agent.status === 'down') return {word: 'down', tone: 'warn', message: agent.message};
  if (agent.status === 'started' && !agent.connected) return {word: 'reconnecting', tone: 'wait', message: agent.message};
  if (run?.status === 'failed') return {word: 'failing', tone: 'warn', message: `run: ${run.message}`};
  if (agent.status !== 'started' || instance.status !== 'running') return {word: 'starting', tone: 'wait', message: anyMessage};
  return {word: busy ? 'busy' : 'started', tone: 'good', message: agent.message ?? instance.message};
}

const destroyFails = instance => instance.status === 'destroying' && instance.message?.startsWith('cannot');
