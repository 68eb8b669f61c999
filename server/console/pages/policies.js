import { create, path, remove, send, vhostNames } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { may } from '../lib/session.js';
import { ask, askToDestroy } from '../ui/dialog.js';
import { nameField, pairsField, row, selectField, textField } from '../ui/form.js';
import { sublisting } from '../ui/listing.js';
import { button, code, heading, pairs, panel } from '../ui/parts.js';
import { textColumn, vhostColumn } from '../ui/table.js';
import { exchangeSettings } from './exchanges.js';
import { queueSettings } from './queues.js';

/** @typedef {import('../lib/types.js').Policy} Policy */
/** @typedef {{title: string, noun: string, route: string, isWritable: boolean}} Kind */

const targets = ['all', 'queues', 'classic_queues', 'quorum_queues', 'streams', 'exchanges'];

/**
 * @param {Kind} kind
 * @param {string[]} vhosts
 * @param {Policy} [old]
 */
function editPolicy({ noun, route }, vhosts, old) {
  const target = old?.['apply-to'] ?? 'queues';
  ask({
    title: old ? `Edit the ${noun}` : `New ${noun}`,
    verb: old ? 'Save' : 'Add',
    body: [
      old ? h('p', { class: 'subject name' }, `${old.name} in ${old.vhost}`)
        : row(nameField(), selectField('Virtual host', 'vhost', vhosts)),
      textField('Pattern', 'pattern', { value: old?.pattern },
        'A regular expression for names, such as ^orders\\.'),
      row(selectField('Applies to', 'target', [...new Set([...targets, target])], target),
        textField('Priority', 'priority', { type: 'number', value: old?.priority ?? 0 })),
      pairsField('Definition', 'definition', { noun: 'setting',
        initial: old?.definition,
        suggestions: [...queueSettings, ...exchangeSettings] }),
    ],
    action(values) {
      const body = { 'pattern': values.text('pattern'), 'apply-to': values.text('target'),
        'priority': Number(values.text('priority')), 'definition': values.table('definition') };
      return old ? send('PUT', path(route, old.vhost, old.name), body)
        : create(path(route, values.text('vhost'), values.text('name')), body);
    },
    done: 'Policy saved',
  });
}

/**
 * @param {Kind} kind
 * @param {() => string[]} vhosts
 */
function policiesPanel(kind, vhosts) {
  /** @param {Policy} policy */
  const destroy = ({ vhost, name }) => askToDestroy({
    verb: 'Delete', noun: kind.noun, name: `${name} in ${vhost}`,
    consequence: 'What it matches will lose these settings at once.',
    action: () => remove(path(kind.route, vhost, name)),
    done: 'Policy deleted',
  });
  /** @type {import('../ui/table.js').Column<Policy>[]} */
  const columns = [
    textColumn('Name', 'name'),
    vhostColumn,
    { label: 'Pattern', cell: (policy) => code(policy.pattern) },
    textColumn('Applies to', 'apply-to'),
    { label: 'Priority', cell: (policy) => policy.priority },
    { label: 'Definition', cell: (policy) => pairs(policy.definition) },
    { label: '', cell: (policy) => kind.isWritable && [
      button('Edit', () => editPolicy(kind, [], policy), 'small'),
      button('Delete', () => destroy(policy), 'small danger')] },
  ];
  const { node, refresh } = sublisting(() => kind.route, { columns,
    key: (policy) => [policy.vhost, policy.name], empty: `No ${kind.title.toLowerCase()}` });
  return {
    node: panel(kind.title, node,
      kind.isWritable && button(`Add ${kind.noun}`, () => editPolicy(kind, vhosts()), 'small')),
    refresh,
  };
}

/** @returns {import('../lib/types.js').Page} */
export function policiesPage() {
  /** @type {string[]} */
  let vhosts = [];
  const panels = [
    { title: 'Policies', noun: 'policy', route: 'policies', isWritable: may('policymaker') },
    { title: 'Operator policies', noun: 'operator policy', route: 'operator-policies',
      isWritable: may('administrator') },
  ].map((kind) => policiesPanel(kind, () => vhosts));
  return {
    title: 'Policies',
    content: [
      heading('Policies', 'Of each kind, the matching policy with the highest priority applies.'),
      panels.map(({ node }) => node),
    ],
    async refresh() {
      [vhosts] = await Promise.all([vhostNames(), ...panels.map(({ refresh }) => refresh())]);
    },
  };
}
