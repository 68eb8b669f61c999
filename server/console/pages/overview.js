import { href } from '../lib/address.js';
import { get } from '../lib/api.js';
import { h, render, slot } from '../lib/dom.js';
import { bytes, count, duration, perSecond, rateOf } from '../lib/format.js';
import { may } from '../lib/session.js';
import { addSample, trafficCharts } from '../ui/chart.js';
import { clusterPanel } from '../ui/cluster.js';
import { getPage } from '../ui/listing.js';
import { badge, badges, emptyState, facts, heading, panel, tiles } from '../ui/parts.js';
import { countColumn, table, vhostColumn } from '../ui/table.js';
import { consumersColumn, nameColumn, oldestColumn } from './queues.js';

/** @typedef {import('../lib/types.js').Broker} Broker */
/** @typedef {import('../lib/types.js').Overview} Overview */

/** @type {import('../ui/chart.js').Sample[]} */
const samples = [];

/**
 * Called from every page, so that the charts have a past when the user comes back.
 * @param {Overview} overview
 */
export function recordTraffic({ queue_totals: depth, message_stats: stats }) {
  addSample(samples, depth, stats);
}

let viewer = '';

/**
 * The charts outlast a new login by the same user, such as a failover forces.
 * @param {string} name
 */
export function showTrafficTo(name) {
  if (name !== viewer) samples.length = 0;
  viewer = name;
}

/** @param {Overview} overview */
function totalsOf({ object_totals: totals, queue_totals: depth, message_stats: stats }) {
  const unroutable = rateOf(stats, 'drop_unroutable') + rateOf(stats, 'return_unroutable');
  return tiles([
    ['Messages', count(depth.messages)],
    ['Queues', count(totals.queues)],
    ['Consumers', count(totals.consumers)],
    ['Connections', count(totals.connections)],
    ['Channels', count(totals.channels)],
    ['Unroutable', perSecond(unroutable), unroutable > 0 && 'warn'],
  ]);
}

/**
 * @param {Overview} overview
 * @param {Broker} [node] Only those who monitor see it.
 */
function brokerFacts(overview, node) {
  return facts([
    ['Publishing',
      overview.alarms.length > 0 ? badge('blocked', 'bad') : badge('no alarms', 'good')],
    ['Memory', node && `${bytes(node.mem_used)} resident`],
    ['Disk', node && `${bytes(node.disk_free)} free, alarm at ${bytes(node.disk_free_limit)}`],
    ['Open files', node && `${count(node.fd_used)} of ${count(node.fd_total)}`],
    ['Listeners', badges(overview.listeners.map(({ protocol, port }) => `${protocol} ${port}`))],
    ['Version', [overview.product_version,
      node && `, ${node.role ? 'leading for' : 'up'} ${duration(node.uptime / 1000)}`]],
  ]);
}

/** @returns {import('../lib/types.js').Page} */
export function overviewPage() {
  const [totals, deepest, broker] = [slot(), slot(), slot()];
  const cluster = slot();
  const charts = trafficCharts(samples);
  return {
    title: 'Overview',
    content: [
      heading('Overview', null),
      totals,
      cluster,
      charts.node,
      h('div', { class: 'columns uneven' },
        panel('Deepest queues', deepest,
          h('a', { href: `${href('queues')}?sort=messages&reverse=true` }, 'All queues')),
        panel('Broker', broker)),
    ],
    async refresh(pending) {
      const [overview, queues, nodes] = await Promise.all([
        pending,
        getPage('queues', 1, { page_size: 5, sort: 'messages', sort_reverse: true }),
        may('monitoring') ? get('nodes') : [],
      ]);
      // In a cluster, only the leader's entry has memory, disk and files.
      const leader = nodes.find((/** @type {Broker} */ node) => node.role === 'leader');
      render(cluster, leader && clusterPanel(await get('cluster')));
      render(totals, totalsOf(overview));
      charts.draw();
      render(deepest, table(queues.items.filter((queue) => queue.messages > 0), {
        columns: [nameColumn, vhostColumn, countColumn('Messages', 'messages'), consumersColumn,
          oldestColumn],
        key: (queue) => [queue.vhost, queue.name],
        empty: emptyState('Nothing is waiting', 'No queue holds a message.'),
      }));
      render(broker, brokerFacts(overview, leader ?? nodes[0]));
    },
  };
}
