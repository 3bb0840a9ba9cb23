// One stack: its settings, resources, outputs and jobs.

import {button} from './controls.js';
import {h} from './dom.js';
import {jobTable, queueJob} from './jobs.js';
import {Limits} from './lists.js';
import {actions, byPosition, code, command, empty, facts, heading, link, loading, long, notice, section, table, textBox} from './parts.js';
import {stackBadges, stackMessage} from './stackstatus.js';
import {badge} from './tones.js';
import {asSentence, count, pairs} from './words.js';

// These many are drawn until more are asked for.
const maxResources = 50;
const maxJobs = 10;

export function stackView(page) {
  const request = {model: page.model, stack: page.id};
  const limits = new Limits();
  let detail = null;

  page.poll(async call => {
    const methods = ['StackService/GetStack', 'StackService/GetStackOutputs', 'JobService/ListJobs'];
    const [stackDetail, {outputs}, {jobs = []}] = await Promise.all(methods.map(method => call(method, request)));
    detail = {...stackDetail, outputs, jobs};
  });

  const plan = () => queueJob(page, 'StackService/PlanStack', request, {done: 'Planning.'});

  return () => {
    if (!detail) return loading();
    const {stack} = detail;
    const mayPlan = (page.isOperator || page.isPlanner) && !stack.lacksCode;
    const message = stackMessage(stack);
    const variables = variablesOf(page, detail);

    return [
      heading(`Stack ${stack.name}`, stackBadges(stack), mayPlan && actions(button('Plan', plan))),
      message && notice('warn', asSentence(message)),
      stack.unrecorded && unrecordedSection(page, detail),
      jobSection(page, detail.jobs, limits),
      resourceSection(detail.resources, limits),
      detail.outputs && section('Outputs', valueTable(detail.outputs.map(namedValue))),
      variables.length > 0 && section('Variables', valueTable(variables)),
      section('Settings', settingFacts(page, detail)),
    ];
  };
}

function jobSection(page, jobs, limits) {
  const {shown, moreButton} = limits.cut('jobs', jobs.toReversed(), maxJobs);
  return section('Latest jobs', jobTable(page, shown.toReversed()), moreButton);
}

// Tainted resources come first, so that no limit hides one.
function resourceSection(resources, limits) {
  if (!resources) return section('Resources', empty('There are no resources.'));
  const tainted = resources.filter(resource => resource.tainted);
  const {shown, moreButton} = limits.cut('resources', [...tainted, ...resources.filter(resource => !resource.tainted)], maxResources);

  return section('Resources',
    tainted.length > 0 && notice('warn', `The next apply replaces ${count(tainted.length, 'tainted resource')}.`),
    table(shown, byPosition, {
      Address: resource => long(code(resource.address)),
      Id: resource => long(resource.id),
      Status: resource => resource.tainted && badge('tainted', 'warn'),
    }),
    moreButton);
}

function unrecordedSection(page, {stack, resources = []}) {
  const addressesInUse = new Set(resources.map(resource => resource.address));
  const importBlock = ({address, importBlock: block}) => {
    const comment = '# The state has another object at this address, so give this one a new address.\n';
    return addressesInUse.has(address) ? comment + block : block;
  };
  return section('Unrecorded resources',
    h('p', null,
      'A job has created these, and could not save them. Add these blocks to the template and apply it. Or delete each by hand, and run: ',
      command(page, `stack forget ${stack.name} ADDRESS`)),
    textBox('Import blocks', stack.unrecorded.map(importBlock).join('\n\n')));
}

// The API sends no JSON for a value that it hides.
const namedValue = ({name, json}) => ({name, value: json ? code(json) : '(sensitive)'});

function variablesOf(page, {stack, variables = [], missingVariables = []}) {
  const input = ([name, reference]) => {
    const [source, output] = reference.split('.');
    return {name, value: [`the output ${output} of stack `, link(page, 'stacks', source)]};
  };
  return [
    ...missingVariables.map(name => ({name, value: badge('required, and not set', 'warn')})),
    ...variables.map(namedValue),
    ...Object.entries(stack.varsFrom ?? {}).sort().map(input),
  ];
}

function valueTable(values) {
  return table(values, byPosition, {Name: ({name}) => name, Value: ({value}) => long(value)});
}

function settingFacts(page, {stack, version, machines}) {
  const machineLine = ([key, id]) => h('div', null, `${key}: `, link(page, 'machines', id));
  return facts({
    'Held by job': link(page, 'jobs', stack.job),
    'Template': stack.template,
    'Commit': version?.commit,
    'Engine': stack.engine,
    'Machines': machines && Object.entries(machines).sort().map(machineLine),
    'Read by pools': stack.readByPools?.map(pool => h('div', null, link(page, 'pools', pool))),
    'Approvals': stack.approvals,
    'Protected': stack.protect && 'yes',
    'Auto-apply': stack.autoApply && 'yes',
    'Open plans': stack.openPlans && 'yes',
    'Checked every': stack.checkEvery !== 'never' && stack.checkEvery,
    'Execution': stack.execution === 'local' && 'local',
    'Identity': stack.identity,
    'Shares secrets with': stack.shareSensitiveWith?.join(', '),
    'Workspace': stack.workspace,
    'Workspace tags': stack.workspaceTags?.join(', '),
    'Sandbox': stack.sandbox,
    'Environment': stack.env?.join(', '),
    'Credentials': stack.credentials?.join(', '),
    'Executor tags': pairs(stack.executorTags),
  });
}
