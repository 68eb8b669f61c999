// What a stream's page shows that a queue's does not.

import { bytes, count, duration } from '../lib/format.js';
import { code, tiles } from './parts.js';

/** @typedef {import('../lib/types.js').Queue} Queue */
/** @typedef {import('../lib/types.js').Stream} Stream */

const day = 86_400;
/** @type {Record<string, number>} */
const unitSeconds = { s: 1, m: 60, h: 3600, D: day, M: 30 * day, Y: 365 * day };

/** @param {string} interval As the broker has accepted it: “7D”. */
const secondsIn = (interval) => parseInt(interval, 10) * unitSeconds[interval.slice(-1)];

/**
 * @param {Queue} queue
 * @returns {queue is Stream}
 */
export const isStream = (queue) => queue.type === 'stream';

/**
 * Of an argument and a policy's setting, the lower holds.
 * @param {Stream} stream
 * @param {string} key
 * @param {(value: string) => number} sizeOf
 * @returns {string | undefined}
 */
function limitOf(stream, key, sizeOf) {
  return [stream.arguments[`x-${key}`], stream.effective_policy_definition[key]]
    .filter((value) => value !== undefined).map(String)
    .sort((left, right) => sizeOf(left) - sizeOf(right))[0];
}

/** @param {Stream} stream */
function retentionOf(stream) {
  const size = limitOf(stream, 'max-length-bytes', Number);
  const limits = [limitOf(stream, 'max-age', secondsIn), size && bytes(Number(size))];
  return limits.filter(Boolean).join(' and ');
}

/** @param {Stream} stream */
export function streamTiles(stream) {
  return tiles([
    ['Messages', count(stream.messages)],
    ['First offset', String(stream.first_offset)],
    ['Next offset', String(stream.next_offset)],
    ['Size', bytes(stream.stream_bytes)],
    ['Oldest message', duration(stream.oldest_message_age_seconds)],
    ['Consumers', count(stream.consumers)],
    ['Greatest lag', stream.max_cursor_lag === null ? '–' : count(stream.max_cursor_lag)],
  ]);
}

/**
 * @param {Stream} stream
 * @returns {Parameters<typeof import('./parts.js').facts>[0]}
 */
export function streamFacts(stream) {
  const limits = retentionOf(stream);
  return [
    ['Retention', limits ? `at most ${limits}` : 'no limit'],
    ['Compaction', stream.compacted_offset !== undefined && ['by header ',
      code(String(stream.arguments['x-stream-compaction-key'])),
      `, done below offset ${stream.compacted_offset}`]],
    ['Delayed', stream.messages_delayed > 0 && count(stream.messages_delayed)],
    ['Deduplicated', stream.messages_deduplicated > 0 && count(stream.messages_deduplicated)],
  ];
}
