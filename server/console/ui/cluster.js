// A cluster's members, as its leader sees them.

import { bytes, count, duration } from '../lib/format.js';
import { badge, emptyState, panel } from './parts.js';
import { table, textColumn } from './table.js';

/** @typedef {import('../lib/types.js').Member} Member */

/** @param {Member} member */
function stateOf({ running, in_sync: isInSync }) {
  if (!running) return badge('not running', 'bad');
  return isInSync ? badge('in sync', 'good') : badge('catching up', 'warn');
}

/** @param {Member} member */
function lagOf({ running, lag_entries: entries, lag_seconds: seconds }) {
  if (!running || entries === null) return '–';
  return seconds < 1 ? count(entries) : `${count(entries)} (${duration(seconds)})`;
}

/** @param {import('../lib/types.js').Cluster} cluster */
export function clusterPanel({ size, members, etcd_reachable: reachesEtcd }) {
  const inSync = members.filter((member) => member.running && member.in_sync).length;
  const rows = table(members, {
    columns: [
      textColumn('Member', 'name'),
      textColumn('Address', 'address'),
      textColumn('Role', 'role'),
      { label: 'State', cell: stateOf },
      { label: 'Lag', numeric: true, cell: lagOf },
      { label: 'Free disk', numeric: true,
        cell: ({ disk_free: free }) => (free === undefined ? '–' : bytes(free)) },
    ],
    key: (member) => member.name,
    empty: emptyState('No members'),
  });
  return panel('Cluster', rows, !reachesEtcd && badge('etcd unreachable', 'bad'),
    badge(`${inSync} of ${size} in sync`, inSync < size ? 'warn' : 'good'));
}
