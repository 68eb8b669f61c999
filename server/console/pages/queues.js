import { create, path } from '../lib/api.js';
import { count, duration } from '../lib/format.js';
import { ask } from '../ui/dialog.js';
import { checkField, nameField, pairsField, row, selectField } from '../ui/form.js';
import { listing } from '../ui/listing.js';
import { badge, badges, button, heading, link } from '../ui/parts.js';
import { isStream } from '../ui/stream.js';
import { countColumn, rateColumn, vhostColumn } from '../ui/table.js';

/** @typedef {import('../ui/table.js').Column<import('../lib/types.js').Queue>} Column */

export const queueTypes = ['classic', 'quorum', 'stream'];

/** A policy names them so, and a queue's arguments with `x-` in front. */
export const queueSettings = ['message-ttl', 'expires', 'max-length', 'max-length-bytes',
  'overflow', 'dead-letter-exchange', 'dead-letter-routing-key', 'delivery-limit', 'max-priority',
  'single-active-consumer', 'consumer-timeout', 'visibility-timeout', 'delayed-retry-type',
  'delayed-retry-min', 'delayed-retry-max', 'delayed-retry-factor', 'delayed-retry-jitter',
  'message-deduplication', 'cache-ttl', 'message-groups', 'max-age'];

/** No policy can set these. */
const compactionArguments = ['x-stream-compaction-key', 'x-stream-tombstone-ttl'];

/** @param {import('../lib/types.js').Queue} queue */
export const isUnattended = (queue) => (
  !isStream(queue) && queue.consumers === 0 && queue.messages > 0);

/** @type {Column} */
export const nameColumn = {
  label: 'Name', sort: 'name', cell: (queue) => link('queues', queue.vhost, queue.name),
};

/** @type {Column} */
export const consumersColumn = {
  label: 'Consumers', sort: 'consumers', numeric: true,
  cell: (queue) => (isUnattended(queue) ? badge('none', 'warn') : count(queue.consumers)),
};

/** @type {Column} */
export const oldestColumn = {
  label: 'Oldest', sort: 'oldest_message_age_seconds', numeric: true,
  cell: (queue) => duration(queue.oldest_message_age_seconds),
};

/** @param {ReturnType<typeof listing>} list */
function addQueue(list) {
  ask({
    title: 'Add a queue',
    verb: 'Add',
    body: [
      nameField(),
      row(selectField('Virtual host', 'vhost', list.vhosts(), list.chosenVhost()),
        selectField('Type', 'type', [['', 'The virtual host’s default'], ...queueTypes])),
      row(checkField('Durable', 'durable', true), checkField('Auto-delete', 'auto_delete')),
      pairsField('Arguments', 'arguments', { noun: 'argument',
        suggestions: [...queueSettings.map((name) => `x-${name}`), ...compactionArguments] }),
    ],
    action: (values) => create(path('queues', values.text('vhost'), values.text('name')), {
      durable: values.flag('durable'),
      auto_delete: values.flag('auto_delete'),
      arguments: { 'x-queue-type': values.text('type') || undefined, ...values.table('arguments') },
    }),
    done: 'Queue added',
  });
}

/** @returns {import('../lib/types.js').Page} */
export function queuesPage() {
  /** @type {Column[]} */
  const columns = [
    nameColumn,
    vhostColumn,
    { label: 'Features', cell: (queue) => badges([queue.type !== 'classic' && queue.type,
      !queue.durable && 'transient', queue.exclusive && 'exclusive',
      queue.auto_delete && 'auto-delete', queue.policy && `policy ${queue.policy}`]) },
    countColumn('Ready', 'messages_ready'),
    countColumn('Unacked', 'messages_unacknowledged'),
    countColumn('Delayed', 'messages_delayed'),
    countColumn('Retrying', 'messages_retrying'),
    countColumn('Total', 'messages'),
    consumersColumn,
    rateColumn('In', 'publish'),
    rateColumn('Out', 'deliver_get'),
    oldestColumn,
  ];
  const list = listing({ noun: 'queues', columns,
    advice: 'Declare one from a client, or add one here.',
    route: (vhost) => (vhost ? path('queues', vhost) : 'queues') });
  return {
    title: 'Queues',
    content: [heading('Queues', null, button('Add queue', () => addQueue(list), 'primary')),
      list.node],
    refresh: list.refresh,
  };
}
