// The table of an object's bindings, and the forms that add and remove them.

import { path, remove, send } from '../lib/api.js';
import { ask, askToDestroy } from './dialog.js';
import { pairsField, row, selectField, textField } from './form.js';
import { sublisting } from './listing.js';
import { button, code, exchangeLink, link, pairs, panel } from './parts.js';

/** @typedef {import('../lib/types.js').Binding} Binding */
/** @typedef {{source: string} | {destination: string, destination_type: string}} End */

/** @param {{vhost: string, source: string, destination: string, destination_type: string}} ends */
function routeOf({ vhost, source, destination, destination_type: type }) {
  return path('bindings', vhost, 'e', source, type === 'queue' ? 'q' : 'e', destination);
}

/** @param {Binding} binding */
function destinationLink({ vhost, destination, destination_type: type }) {
  return link(`${type}s`, vhost, destination);
}

/** @param {Binding} binding */
function unbind(binding) {
  askToDestroy({
    verb: 'Remove',
    noun: 'binding',
    name: `${binding.source} → ${binding.destination}, key “${binding.routing_key}”`,
    consequence: 'Messages will no longer take this route.',
    action: () => remove(`${routeOf(binding)}/${path(binding.properties_key)}`),
    done: 'Binding removed',
  });
}

/**
 * @param {string} vhost
 * @param {End} end
 */
function bind(vhost, end) {
  const otherEnd = 'source' in end
    ? row(selectField('To', 'type', ['queue', 'exchange']),
      textField('Name', 'other', { required: true }))
    : textField('From exchange', 'other', { required: true });
  ask({
    title: 'Add a binding',
    verb: 'Bind',
    body: [otherEnd, textField('Routing key', 'key'),
      pairsField('Arguments', 'arguments', { noun: 'argument', suggestions: ['x-match'] })],
    action: (values) => send('POST', routeOf({ vhost, source: values.text('other'),
      destination: values.text('other'), destination_type: values.text('type'), ...end }),
    { routing_key: values.text('key'), arguments: values.table('arguments') }),
    done: 'Binding added',
  });
}

/**
 * @param {string} title
 * @param {string} vhost
 * @param {End} end The end that all these bindings share.
 * @param {() => string} route Lists them.
 */
export function bindingsPanel(title, vhost, end, route) {
  /** @type {import('./table.js').Column<Binding>[]} */
  const columns = [
    'source' in end
      ? { label: 'To', cell: (item) => [`${item.destination_type} `, destinationLink(item)] }
      : { label: 'From', cell: (item) => exchangeLink(vhost, item.source) },
    { label: 'Routing key', cell: (item) => code(item.routing_key) },
    { label: 'Arguments', cell: (item) => pairs(item.arguments) },
    { label: '',
      cell: (item) => item.source !== '' && button('Unbind', () => unbind(item), 'small danger') },
  ];
  const { node, refresh } = sublisting(route, {
    columns,
    key: (item) => [item.source, item.destination_type, item.destination,
      item.properties_key],
    empty: 'No bindings',
  });
  return { node: panel(title, node, button('Add binding', () => bind(vhost, end), 'small')),
    refresh };
}
