// The forms that publish messages and get them.

import { exchangeName } from '../lib/address.js';
import { path, send } from '../lib/api.js';
import { h, render } from '../lib/dom.js';
import { bytes, counted } from '../lib/format.js';
import { parseExactly } from '../lib/json.js';
import { refreshNow } from '../lib/live.js';
import { askToDestroy } from './dialog.js';
import {
  checkField, field, form, pairsField, row, selectField, submit, textField,
} from './form.js';
import { badge, code, emptyState, exchangeLink, facts, notice, pairs, panel } from './parts.js';

/** @typedef {import('../lib/types.js').Message} Message */

export const longestShown = 50_000;
const textProperties = ['content_type', 'content_encoding', 'correlation_id', 'reply_to',
  'expiration', 'message_id', 'type', 'user_id', 'app_id'];

/** @param {import('./form.js').Values} values */
function propertiesIn(values) {
  const headers = values.table('headers');
  return {
    delivery_mode: values.flag('persistent') ? 2 : 1,
    ...Object.keys(headers).length > 0 && { headers },
    ...Object.fromEntries(values.rows('properties').map(([key, text]) => (
      [key, textProperties.includes(key) ? text : values.table('properties')[key]]))),
  };
}

/**
 * @param {string} vhost
 * @param {string} exchange
 * @param {string} [queue] Stands in for the routing key.
 */
export function publishPanel(vhost, exchange, queue) {
  const outcome = h('div', { class: 'outcome', role: 'status' });
  const fields = [
    queue === undefined && textField('Routing key', 'key'),
    field('Body', h('textarea', { name: 'body', rows: 4, spellcheck: 'false' })),
    row(checkField('Persistent', 'persistent', true), checkField('Body is Base64', 'base64')),
    row(pairsField('Headers', 'headers', { noun: 'header' }),
      pairsField('Properties', 'properties', { noun: 'property', hint: '',
        suggestions: [...textProperties, 'priority', 'timestamp'] })),
  ];
  return panel('Publish a message', [form(fields, submit('Publish'), async (values) => {
    render(outcome);
    const route = path('exchanges', vhost, exchangeName(exchange), 'publish');
    const response = await send('POST', route, {
      routing_key: queue ?? values.text('key'),
      payload: values.text('body'),
      payload_encoding: values.flag('base64') ? 'base64' : 'string',
      properties: propertiesIn(values),
    });
    render(outcome, (await response.json()).routed ? notice('good', 'Published')
      : notice('warn', 'Not routed', 'No queue got the message, so it was dropped.'));
    void refreshNow();
  }), outcome]);
}

/**
 * @param {Message} message
 * @param {number} [longest] Where the body was cut.
 */
export function payloadBadges(message, longest = Infinity) {
  return [badge(bytes(message.payload_bytes)),
    message.payload_encoding === 'base64' && badge('binary, shown as Base64'),
    message.payload_bytes > longest && badge('only the start is shown', 'warn')];
}

/**
 * @param {string} vhost
 * @param {Message} message
 * @param {Parameters<typeof facts>[0]} [firstFacts]
 */
export function messageBody(vhost, message, firstFacts = []) {
  const { headers = {}, ...properties } = message.properties;
  return [
    facts([
      ...firstFacts,
      ['Exchange', exchangeLink(vhost, message.exchange)],
      ['Routing key', code(message.routing_key)],
      ['Properties', pairs(properties)],
      ['Headers', pairs(headers)],
    ]),
    h('pre', { tabindex: 0 }, message.payload),
  ];
}

/**
 * @param {string} vhost
 * @param {Message} message
 * @param {number} index
 * @param {number} [longest]
 */
function messageCard(vhost, message, index, longest) {
  return h('article', { class: 'message' },
    h('header', {}, h('h3', {}, `Message ${index + 1}`), payloadBadges(message, longest),
      message.redelivered && badge('redelivered', 'warn')),
    messageBody(vhost, message));
}

/**
 * @param {string} vhost
 * @param {string} queue
 */
export function getPanel(vhost, queue) {
  const outcome = h('div', { class: 'outcome', role: 'status' });
  const peek = 'ack_requeue_true';

  /** @type {(count: number, ackmode: string) => Promise<void>} */
  const fetchMessages = async (count, ackmode) => {
    // What is removed from the queue is shown whole, since this is the last copy.
    const truncate = ackmode === peek ? longestShown : undefined;
    const response = await send('POST', path('queues', vhost, queue, 'get'),
      { count, ackmode, encoding: 'auto', truncate });
    /** @type {Message[]} */
    const messages = parseExactly(await response.text());
    outcome.replaceChildren(...messages.length === 0 ? [emptyState('No message is ready')]
      : messages.map((message, index) => messageCard(vhost, message, index, truncate)));
  };

  const fields = row(
    textField('How many', 'count', { type: 'number', value: 1, min: 1, max: 100, required: true }),
    selectField('Afterwards', 'ackmode', [[peek, 'Leave in the queue'],
      ['ack_requeue_false', 'Remove'], ['reject_requeue_false', 'Reject (dead-letter)']]));
  return panel('Get messages', [form(fields, submit('Get'), async (values) => {
    const count = Number(values.text('count'));
    const action = () => fetchMessages(count, values.text('ackmode'));
    if (values.text('ackmode') === peek) return action();
    return askToDestroy({ verb: 'Take from', noun: 'queue', name: queue, action,
      consequence: `Up to ${counted(count, 'message')} will leave the queue for good.` });
  }), outcome]);
}
