// The table of a stream's named cursors, and the forms that reset and delete them.

import { path, remove, send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { ask, askToDestroy } from './dialog.js';
import { textField } from './form.js';
import { sublisting } from './listing.js';
import { button, panel, smallButton } from './parts.js';
import { countColumn, textColumn } from './table.js';

/** @typedef {import('../lib/types.js').Cursor} Cursor */

/** @param {Cursor} cursor */
const routeOf = ({ vhost, queue, name }) => path('queues', vhost, queue, 'cursors', name);

/** @param {import('./form.js').Values} values */
function startIn(values) {
  const [offset, time] = [values.text('offset').trim(), values.text('time')];
  if (Boolean(offset) === Boolean(time)) throw new Error('Give either an offset or a time.');
  return offset ? { offset } : { timestamp: Math.floor(new Date(time).getTime() / 1000) };
}

/** @param {Cursor} cursor */
function reset(cursor) {
  ask({
    title: 'Reset this cursor?',
    verb: 'Reset',
    destroys: true,
    body: [
      h('p', { class: 'subject name' }, cursor.name),
      h('p', {}, `It is at offset ${cursor.offset}. Its consumers will go on from the new place at `
        + 'once, and so repeat or miss the messages between.'),
      textField('To an offset', 'offset', {}, 'A number, first, last, next, or an age such as 1h.'),
      textField('Or to a time', 'time', { type: 'datetime-local', step: 1 },
        'In this browser’s time zone.'),
    ],
    action: (values) => send('PUT', routeOf(cursor), startIn(values)),
    done: 'Cursor reset',
  });
}

/** @param {Cursor} cursor */
function destroy(cursor) {
  askToDestroy({
    verb: 'Delete', noun: 'cursor', name: cursor.name,
    consequence: `Its position, offset ${cursor.offset}, will be lost. The messages stay.`,
    action: () => remove(routeOf(cursor)),
    done: 'Cursor deleted',
  });
}

/**
 * @param {string} vhost
 * @param {string} stream
 */
export function cursorsPanel(vhost, stream) {
  /** @type {import('./table.js').Column<Cursor>[]} */
  const columns = [
    textColumn('Name', 'name'),
    { label: 'Offset', numeric: true, cell: (cursor) => cursor.offset },
    countColumn('Lag', 'lag'),
    countColumn('Unacked', 'messages_unacknowledged'),
    countColumn('Consumers', 'consumers'),
    { label: '', cell: (cursor) => [button('Reset', () => reset(cursor), 'small'),
      smallButton('Delete', cursor.consumers === 0, () => destroy(cursor), 'danger')] },
  ];
  const { node, refresh } = sublisting(() => path('queues', vhost, stream, 'cursors'),
    { columns, key: (cursor) => cursor.name, empty: 'No cursors' });
  return { node: panel('Cursors', node), refresh };
}
