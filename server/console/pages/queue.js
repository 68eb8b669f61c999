import { href } from '../lib/address.js';
import { get, path, remove } from '../lib/api.js';
import { render, slot } from '../lib/dom.js';
import { bytes, count, counted, duration } from '../lib/format.js';
import { bindingsPanel } from '../ui/bindings.js';
import { browserPanel } from '../ui/browser.js';
import { addSample, trafficCharts } from '../ui/chart.js';
import { consumersTable } from '../ui/consumers.js';
import { cursorsPanel } from '../ui/cursors.js';
import { askToDestroy } from '../ui/dialog.js';
import { getPanel, publishPanel } from '../ui/messages.js';
import {
  badges, button, columns, facts, heading, pairs, panel, tiles, trail,
} from '../ui/parts.js';
import { isStream, streamFacts, streamTiles } from '../ui/stream.js';
import { isUnattended } from './queues.js';

/** @typedef {import('../lib/types.js').Queue} Queue */

/** @param {Queue} queue */
function queueTiles(queue) {
  return tiles([
    ['Messages', count(queue.messages)],
    ['Delayed', count(queue.messages_delayed)],
    ['Retrying', count(queue.messages_retrying)],
    ['Deduplicated', count(queue.messages_deduplicated)],
    ['Oldest message', duration(queue.oldest_message_age_seconds)],
    ['Consumers', count(queue.consumers), isUnattended(queue) && 'warn'],
    ['Size of bodies', bytes(queue.message_bytes)],
  ]);
}

/** @param {Queue} queue */
function settingsOf(queue) {
  return facts([
    ['Features', badges([queue.type, queue.durable ? 'durable' : 'transient',
      queue.exclusive && 'exclusive', queue.auto_delete && 'auto-delete'])],
    ...isStream(queue) ? streamFacts(queue) : [],
    ['Arguments', pairs(queue.arguments)],
    ['Policy', queue.policy ?? 'none'],
    ['Operator policy', queue.operator_policy],
    ['Set by policies', pairs(queue.effective_policy_definition)],
    ['Memory', bytes(queue.memory)],
  ]);
}

/**
 * @param {string} vhost
 * @param {string} name
 * @returns {import('../lib/types.js').Page}
 */
export function queuePage(vhost, name) {
  const [content, figures, settings, consumers] = [slot(), slot(), slot(), slot()];
  /** @type {import('../ui/chart.js').Sample[]} */
  const samples = [];
  const charts = trafficCharts(samples);
  const bindings = bindingsPanel('Bindings', vhost,
    { destination: name, destination_type: 'queue' },
    () => path('queues', vhost, name, 'bindings'));
  const cursors = cursorsPanel(vhost, name);
  /** @type {Queue} */
  let queue;

  const purge = () => askToDestroy({
    verb: 'Purge', noun: 'queue', name,
    consequence: 'Every ready, delayed or retrying message will be lost: '
      + `${count(queue.messages - queue.messages_unacknowledged)} at present.`,
    action: () => remove(path('queues', vhost, name, 'contents')),
    done: 'Queue purged',
  });
  const destroy = () => askToDestroy({
    verb: 'Delete', noun: isStream(queue) ? 'stream' : 'queue', name,
    consequence: `Its bindings${isStream(queue) ? `, ${counted(queue.cursors, 'cursor')}` : ''} `
      + `and ${counted(queue.messages, 'message')} will be lost, and `
      + `${counted(queue.consumers, 'consumer')} cancelled.`,
    action: () => remove(path('queues', vhost, name)),
    done: isStream(queue) ? 'Stream deleted' : 'Queue deleted',
    leaveTo: href('queues'),
  });

  /** @param {boolean} ofStream A stream's page leaves out what a stream refuses. */
  const layout = (ofStream) => [
    heading(name, trail('queues', 'Queues', vhost),
      !ofStream && button('Purge', purge, 'danger'), button('Delete', destroy, 'danger')),
    figures,
    charts.node,
    ...ofStream ? [cursors.node] : [],
    browserPanel(vhost, name, ofStream),
    panel('Consumers', consumers),
    columns(bindings.node, panel('Settings', settings)),
    ofStream ? publishPanel(vhost, '', name)
      : columns(publishPanel(vhost, '', name), getPanel(vhost, name)),
  ];

  return {
    title: name,
    content,
    async refresh() {
      const lastType = queue?.type;
      [queue] = await Promise.all([get(path('queues', vhost, name)), bindings.refresh()]);
      // The first answer tells the type, and the name can later be declared anew with another.
      if (queue.type !== lastType) content.replaceChildren(...layout(isStream(queue)));
      addSample(samples, queue, queue.message_stats);
      charts.draw();
      render(figures, isStream(queue) ? streamTiles(queue) : queueTiles(queue));
      render(consumers, consumersTable(queue.consumer_details, 'Channel'));
      render(settings, settingsOf(queue));
      if (isStream(queue)) await cursors.refresh();
    },
  };
}
