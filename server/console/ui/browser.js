// The panel that pages through messages, and deletes or redrives those of a queue.

import { getExactly, messageOf, path } from '../lib/api.js';
import { h, render } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { form, pairsField, selectField, submit, textField } from './form.js';
import { messageRow } from './message_row.js';
import { longestShown } from './messages.js';
import { button, emptyState, notice, panel, smallButton } from './parts.js';
import { messageActions } from './redrive.js';

/** @typedef {import('../lib/types.js').ListedMessage} ListedMessage */
/** @typedef {{items: ListedMessage[], next: string | null}} MessagePage */

/**
 * @typedef {object} View
 * @property {string} state Empty for all.
 * @property {string} offset Where a stream's first page starts; empty for the oldest message.
 * @property {[header: string, value: string][]} filter
 * @property {string[]} cursors The `after` of each page up to this one; the first is empty.
 */

const pageSize = 25;
const states = ['ready', 'unacknowledged', 'delayed', 'retrying'];
const streamStates = ['ready', 'delayed'];

/**
 * @param {import('./form.js').Values} values
 * @returns {View}
 */
function firstViewOf(values) {
  const filter = values.rows('filter');
  // The query would be split there, and so show other messages than a redrive would move.
  if (filter.some(([header]) => header.includes('='))) {
    throw new Error('A header’s name in a filter cannot contain “=”.');
  }
  const offset = values.text('offset').trim();
  return { state: values.text('state'), offset, filter, cursors: [''] };
}

/**
 * Goes on past the empty pages that a long search gives.
 * @param {string} route
 * @param {View} view
 * @param {() => boolean} isWanted
 * @returns {Promise<MessagePage>}
 */
async function search(route, { state, offset, filter, cursors }, isWanted) {
  const query = new URLSearchParams({ limit: `${pageSize}`, truncate: `${longestShown}` });
  if (state) query.set('state', state);
  for (const [header, value] of filter) query.append('filter', `${header}=${value}`);
  let after = cursors.at(-1);
  for (;;) {
    query.delete('offset');
    if (after) query.set('after', after);
    else if (offset) query.set('offset', offset);
    /** @type {MessagePage} */
    const page = await getExactly(route, query);
    if (page.items.length > 0 || page.next === null || !isWanted()) return page;
    after = page.next;
  }
}

/**
 * @param {string} vhost
 * @param {ListedMessage[]} messages
 * @param {ReturnType<typeof messageActions>} actions
 * @param {View} view
 */
function selectableList(vhost, messages, actions, { state, filter }) {
  const boxes = messages.map((_, index) => (
    h('input', { 'type': 'checkbox', 'aria-label': `Select message ${index + 1}` })));
  const all = h('input', { type: 'checkbox' });
  const buttons = h('div', { class: 'actions' });

  function showSelection() {
    const ids = messages.filter((_, index) => boxes[index].checked).map(({ id }) => id);
    all.checked = ids.length === messages.length;
    all.indeterminate = ids.length > 0 && !all.checked;
    render(buttons,
      ids.length > 0 && h('span', { class: 'total' }, `${count(ids.length)} selected`),
      smallButton('Redrive selected', ids.length > 0, () => actions.redrive({ ids })),
      smallButton('Delete selected', ids.length > 0, () => actions.remove(ids), 'danger'),
      filter.length > 0
        && button('Redrive matching', () => actions.redrive({ filter, state }), 'small'));
  }
  for (const box of boxes) box.onchange = showSelection;
  all.onchange = () => {
    for (const box of boxes) box.checked = all.checked;
    showSelection();
  };
  showSelection();

  return [
    h('div', { class: 'selection' }, h('label', { class: 'check' }, all, 'Select page'), buttons),
    h('ul', { class: 'listed' }, messages.map((message, index) => (
      h('li', {}, boxes[index], messageRow(vhost, message))))),
  ];
}

/**
 * @param {string} vhost
 * @param {ListedMessage[]} messages
 */
function plainList(vhost, messages) {
  return [h('ul', { class: 'listed' }, messages.map((message) => (
    h('li', {}, messageRow(vhost, message)))))];
}

/**
 * @param {View} view
 * @param {boolean} ofStream
 */
function nothingIn({ state, offset, filter, cursors }, ofStream) {
  if (cursors.length > 1) return emptyState('No more messages');
  if (state || offset || filter.length > 0) return emptyState('No message matches');
  return emptyState(`The ${ofStream ? 'stream' : 'queue'} is empty`);
}

/**
 * It does not follow the page's refreshes, which would move rows from under the pointer.
 * @param {string} vhost
 * @param {string} queue
 * @param {boolean} ofStream
 */
export function browserPanel(vhost, queue, ofStream) {
  const list = h('div');
  const pager = h('div');
  /** @type {View | undefined} */
  let wanted;

  /** @param {View} view */
  async function show(view) {
    wanted = view;
    const isWanted = () => view === wanted && list.isConnected;
    list.inert = true;
    if (!list.hasChildNodes()) list.append(emptyState('Searching…'));
    try {
      const page = await search(path('queues', vhost, queue, 'messages'), view, isWanted);
      if (!isWanted()) return;
      list.replaceChildren(...listOf(view, page.items));
      render(pager, pagerOf(view, page.next));
    } catch (error) {
      if (!isWanted()) return;
      list.replaceChildren(h('div', { class: 'padded', role: 'alert' },
        notice('bad', messageOf(error))));
      render(pager);
    }
    list.inert = false;
  }

  /** @type {(view: View, messages: ListedMessage[]) => Node[]} */
  const listOf = (view, messages) => {
    if (messages.length === 0) return [nothingIn(view, ofStream)];
    return ofStream ? plainList(vhost, messages) : selectableList(vhost, messages, actions, view);
  };

  /** @type {(view: View, next: string | null) => Node | null} */
  const pagerOf = (view, next) => {
    const { cursors } = view;
    if (cursors.length === 1 && next === null) return null;
    return h('nav', { 'class': 'pager', 'aria-label': 'Pages of messages' },
      h('span', {}, `Page ${count(cursors.length)}`),
      smallButton('Previous', cursors.length > 1,
        () => show({ ...view, cursors: cursors.slice(0, -1) })),
      smallButton('Next', next !== null,
        () => show({ ...view, cursors: [...cursors, next ?? ''] })));
  };

  const actions = messageActions(vhost, queue, () => wanted && show({ ...wanted }));
  const fields = [
    ofStream && textField('From offset', 'offset', { placeholder: 'first, last, 42 or 1h' }),
    selectField('State', 'state', [['', 'Any'], ...ofStream ? streamStates : states]),
    pairsField('Header filters', 'filter', { noun: 'filter',
      suggestions: ['x-last-death-queue', 'x-last-death-reason', 'x-group-id'],
      hint: 'All must match. A value is compared as text.' }),
  ];
  // Not awaited, so that a new search can replace a long one.
  const controls = form(fields, submit('Browse'), async (values) => void show(firstViewOf(values)));
  controls.className = ofStream ? 'browse by-offset' : 'browse';
  return panel('Messages', [controls, actions.node, list, pager],
    !ofStream && button('Redrive all', () => actions.redrive({}), 'small'));
}
