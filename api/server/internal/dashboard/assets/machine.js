// One machine: how it stands, its history and its log. The last two outlive it.

import {extendForm, powerButton, removeMachine} from './claims.js';
import {h} from './dom.js';
import {condition, retryButton} from './fleet.js';
import {Log, badge, button, facts, heading, loading, section, table, when} from './parts.js';

export function machine(page) {
  const request = {model: page.model, machine: page.id}, log = new Log();
  let self, history, cursor;

  page.poll(async call => {
    self = await call('ModelService/GetMachine', request).then(response => response.machine, error => {
      if (!['not_found', 'failed_precondition'].includes(error.code)) throw error;
    });
    ({history} = await call('ModelService/GetMachineHistory', request));
  }, 2000);
  page.follow('ModelService/GetMachineLogs', () => ({...request, follow: true, cursor}), event => {
    cursor = event.cursor;
    log.add(event.lines);
  });

  const status = part => part && [badge(part.status), ' ', part.message];

  return () => {
    if (!history) return loading();
    const now = self ? condition(self) : {word: 'removed', tone: 'gone'};
    return [
      heading(`Machine ${page.id}`, badge(now.word, now.tone), (page.operator || page.member) && self?.life === 'alive' && h('div', {class: 'inline'},
        now.tone === 'bad' && retryButton(page, [page.id]),
        !self.stack && !self.enlisted && powerButton(page, self),
        self.claim && extendForm(page, self),
        !self.stack && button('Remove', () => removeMachine(page, self), {class: 'danger'}))),
      self && section('Now', facts({
        Name: self.name, Pool: self.pool, Host: self.host && h('a', {href: page.link('machines', self.host)}, self.host),
        Stack: self.stack && h('a', {href: page.link('stacks', self.stack)}, self.stack),
        Claim: self.claim && `${self.claim.by}'s ${self.claim.name}${self.outdated ? ', which is outdated' : ''}`, Until: when(self.claim?.expires),
        Agent: status(self.agent), Instance: status(self.instance), Run: status(self.run),
        Job: self.job && [self.job.id, self.job.name, self.job.url].filter(Boolean).join(' '),
        'Instance id': self.instance.id, Image: self.instance.image, Zone: self.instance.zone, Addresses: self.instance.addresses?.join(', '),
        Base: self.base, Constraints: self.constraints, Created: when(self.created),
      })),
      section('History', table(['Time', 'Of', 'Status', 'Message'], history.map((event, i) => [i, when(event.time), event.subject, badge(event.status), event.message]).reverse())),
      section('Log', log.draw(`croft machine logs ${page.id}`)),
    ];
  };
}
