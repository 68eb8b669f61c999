import { create, path } from '../lib/api.js';
import { ask } from '../ui/dialog.js';
import { checkField, nameField, pairsField, row, selectField } from '../ui/form.js';
import { listing } from '../ui/listing.js';
import { badges, button, exchangeLink, heading } from '../ui/parts.js';
import { rateColumn, textColumn, vhostColumn } from '../ui/table.js';

/** @typedef {import('../lib/types.js').Exchange} Exchange */

const types = ['direct', 'topic', 'fanout', 'headers', 'x-consistent-hash', 'x-delayed-message'];

export const exchangeSettings = ['alternate-exchange', 'hash-header', 'hash-property'];

/** @param {Exchange} exchange */
export function exchangeFeatures({ durable, internal, auto_delete: autoDelete, policy }) {
  return badges([durable ? 'durable' : 'transient', internal && 'internal',
    autoDelete && 'auto-delete', policy && `policy ${policy}`]);
}

/** @param {ReturnType<typeof listing>} list */
function addExchange(list) {
  ask({
    title: 'Add an exchange',
    verb: 'Add',
    body: [
      nameField(),
      row(selectField('Virtual host', 'vhost', list.vhosts(), list.chosenVhost()),
        selectField('Type', 'type', types)),
      row(checkField('Durable', 'durable', true), checkField('Auto-delete', 'auto_delete'),
        checkField('Internal', 'internal')),
      pairsField('Arguments', 'arguments',
        { noun: 'argument', suggestions: [...exchangeSettings, 'x-delayed-type'] }),
    ],
    action: (values) => create(path('exchanges', values.text('vhost'), values.text('name')), {
      type: values.text('type'),
      durable: values.flag('durable'),
      auto_delete: values.flag('auto_delete'),
      internal: values.flag('internal'),
      arguments: values.table('arguments'),
    }),
    done: 'Exchange added',
  });
}

/** @returns {import('../lib/types.js').Page} */
export function exchangesPage() {
  /** @type {import('../ui/table.js').Column<Exchange>[]} */
  const columns = [
    { label: 'Name', sort: 'name', cell: ({ vhost, name }) => exchangeLink(vhost, name) },
    vhostColumn,
    textColumn('Type', 'type'),
    { label: 'Features', cell: exchangeFeatures },
    rateColumn('In', 'publish_in'),
    rateColumn('Out', 'publish_out'),
  ];
  const list = listing({ noun: 'exchanges', columns,
    advice: 'You have no permission in any virtual host.',
    route: (vhost) => (vhost ? path('exchanges', vhost) : 'exchanges') });
  return {
    title: 'Exchanges',
    content: [
      heading('Exchanges', null, button('Add exchange', () => addExchange(list), 'primary')),
      list.node,
    ],
    refresh: list.refresh,
  };
}
