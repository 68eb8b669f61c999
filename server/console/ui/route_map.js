// The picture of where an exchange routes: a tree of its bindings, through other exchanges too.

import { exchangeName } from '../lib/address.js';
import { ApiError, get, path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { counted } from '../lib/format.js';
import { icon } from './icons.js';
import { getPage } from './listing.js';
import { code, link, pairs } from './parts.js';

/** @typedef {import('../lib/types.js').Binding} Binding */
/** @typedef {import('../lib/types.js').Exchange} Exchange */
/** @typedef {{queues: string[], exchanges: string[]}} Reached */

/**
 * @typedef {object} Stop
 * @property {'queue' | 'exchange'} kind
 * @property {string} name
 * @property {Binding[]} via None for the root and for an alternate exchange.
 * @property {Stop[]} next
 * @property {string} [type] Of an exchange whose routes are drawn.
 * @property {string} [note] Why they are not.
 * @property {string} [routesAs] Its type, or the inner type of one that delays.
 * @property {number} [undrawn] How many of its bindings are left out.
 */

// Each exchange costs requests at every refresh.
const mostExchanges = 8;
const mostBindings = 24;

/** @param {Exchange} exchange */
async function alternateOf({ vhost, policy, arguments: own }) {
  const key = 'alternate-exchange';
  const name = own[key] ?? (policy && (await get(path('policies', vhost, policy))).definition[key]);
  return typeof name === 'string' ? name : undefined;
}

/**
 * @param {string} vhost
 * @param {Stop} stop An exchange, which is given its next stops.
 */
async function expand(vhost, stop) {
  const route = path('exchanges', vhost, stop.name);
  const [exchange, bindings] = await Promise.all(
    [get(route), getPage(`${route}/bindings/source`, 1, { page_size: mostBindings })]);
  for (const binding of /** @type {Binding[]} */ (bindings.items)) {
    const { destination_type: kind, destination: name } = binding;
    const known = stop.next.find((next) => next.kind === kind && next.name === name);
    if (known) known.via.push(binding);
    else stop.next.push({ kind, name, via: [binding], next: [] });
  }
  const alternate = await alternateOf(exchange);
  if (alternate !== undefined) {
    stop.next.push({ kind: 'exchange', name: exchangeName(alternate), via: [], next: [] });
  }
  stop.type = exchange.type;
  stop.routesAs = exchange.type === 'x-delayed-message'
    ? String(exchange.arguments['x-delayed-type']) : exchange.type;
  stop.undrawn = bindings.filtered_count - bindings.items.length;
}

/**
 * @param {string} vhost
 * @param {string} name
 */
export async function loadRoutes(vhost, name) {
  /** @type {Stop} */
  const root = { kind: 'exchange', name, via: [], next: [] };
  const drawn = new Set();
  const waiting = [root];
  for (const stop of waiting) {
    if (drawn.has(stop.name) || drawn.size === mostExchanges) {
      stop.note = drawn.has(stop.name) ? 'drawn already' : 'open it to see more';
      continue;
    }
    drawn.add(stop.name);
    await expand(vhost, stop).catch((error) => {
      if (stop === root || !(error instanceof ApiError) || error.status !== 404) throw error;
      stop.note = 'does not exist';
    });
    waiting.push(...stop.next.filter(({ kind }) => kind === 'exchange'));
  }
  return root;
}

/**
 * What a message needs to take these bindings.
 * @param {Binding[]} via
 * @param {string} [type] Of their source.
 */
function conditionOf(via, type) {
  if (via.length === 0) return h('i', {}, 'if unrouted');
  if (type === 'fanout') return h('i', {}, 'any key');
  return via.map(({ routing_key: key, arguments: headers }) => {
    if (type === 'headers') return pairs(headers) ?? h('i', {}, 'any headers');
    return type === 'x-consistent-hash' ? h('i', {}, `weight ${key}`) : code(key);
  });
}

/**
 * @param {string} vhost
 * @param {Stop} root
 * @param {Reached} [reached] What the tested key gets to.
 */
export function routeMap(vhost, root, reached) {
  /** @type {(stop: Stop) => Node} */
  const draw = (stop) => {
    const isReached = stop === root || reached?.[`${stop.kind}s`].includes(stop.name);
    const verdict = isReached ? 'reached' : 'missed';
    const branches = stop.next.map((next) => h('li', {
      'class': next.via.length === 0 && 'alternate',
      'data-key': `${next.kind} ${next.name} ${next.via.length === 0}`,
    }, h('span', { class: 'keys' }, conditionOf(next.via, stop.routesAs)), draw(next)));
    if (stop.undrawn) branches.push(h('li', {}, h('i', {}, counted(stop.undrawn, 'more binding'))));
    return h('div', { class: 'fork' },
      h('span', { class: `stop ${stop.kind} ${reached ? verdict : ''}` },
        icon(stop.kind === 'queue' ? 'Queues' : 'Exchanges'),
        h('span', {}, link(`${stop.kind}s`, vhost, stop.name),
          h('small', {}, stop.type ?? stop.note))),
      branches.length > 0 && h('ul', {}, branches));
  };
  return h('div', { class: 'route-map' }, draw(root));
}
