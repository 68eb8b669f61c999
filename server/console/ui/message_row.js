// A listed message: one line, which opens to show the rest.

import { h } from '../lib/dom.js';
import { bytes, count, counted, moment } from '../lib/format.js';
import { longestShown, messageBody, payloadBadges } from './messages.js';
import { badge, code } from './parts.js';

/** @typedef {import('../lib/types.js').ListedMessage} ListedMessage */
/** @typedef {{queue: string, reason: string, count?: unknown, time?: unknown}} Death */

const longestExcerpt = 200;

/** @type {Map<string, string>} */
const causes = new Map([
  ['rejected', 'Rejected by a consumer of'],
  ['expired', 'Expired in'],
  ['maxlen', 'Pushed out by the length limit of'],
  ['delivery_limit', 'Passed the delivery limit of'],
]);

/**
 * The latest first. A client can have written anything in that header.
 * @param {ListedMessage} message
 * @returns {Death[]}
 */
function deathsOf({ properties }) {
  const history = properties.headers?.['x-death'];
  return (Array.isArray(history) ? history : []).filter(
    (death) => typeof death?.queue === 'string' && typeof death.reason === 'string');
}

/** @param {Death} death */
function deathInWords({ queue, reason, count: times, time }) {
  return h('div', {}, causes.get(reason) ?? [code(reason), ' in'], ' ', code(queue),
    typeof times === 'number' && times > 1 && `, ${counted(times, 'time')}`,
    typeof time === 'number' && h('small', {}, moment(time * 1000)));
}

/**
 * @param {string} vhost
 * @param {ListedMessage} message
 */
export function messageRow(vhost, message) {
  const { offset } = message;
  const deaths = deathsOf(message);
  const isBinary = message.payload_encoding === 'base64';
  const row = h('details', {}, h('summary', {},
    offset !== undefined && h('small', { class: 'offset', title: 'Offset' }, offset),
    h('span', { class: 'excerpt' }, isBinary ? h('i', {}, `binary, ${bytes(message.payload_bytes)}`)
      : code(message.payload.slice(0, longestExcerpt))),
    h('span', { class: 'badges' },
      deaths.length > 0 && badge(`${deaths[0].reason} in ${deaths[0].queue}`, 'bad'),
      badge(message.state, message.state === 'ready' ? 'plain' : 'warn')),
    h('small', {}, moment(message.enqueued_at))));
  // Built when it is first opened, since headers and bodies can be large.
  row.addEventListener('toggle', () => row.append(h('div', { class: 'message' },
    h('header', {}, payloadBadges(message, longestShown)),
    messageBody(vhost, message, [
      ['Died', deaths.length > 0 && deaths.map(deathInWords)],
      offset === undefined ? ['ID', code(message.id)] : ['Offset', offset],
      ['Queued at', moment(message.enqueued_at)],
      ['Ready at', message.ready_at !== undefined && moment(message.ready_at)],
      ['Expires at', message.expires_at !== undefined && moment(message.expires_at)],
      ['Returns', message.delivery_count > 0 && count(message.delivery_count)],
    ]))), { once: true });
  return row;
}
