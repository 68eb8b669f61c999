// Tables that the server filters, sorts and pages.

import { currentAddress, rememberInAddress } from '../lib/address.js';
import { ApiError, get, isOutOfReach, vhostNames } from '../lib/api.js';
import { h, render, slot } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { refreshNow } from '../lib/live.js';
import { input, options } from './form.js';
import { emptyState, smallButton } from './parts.js';
import { table } from './table.js';

const pageSize = 50;
const typingPauseMs = 150;

/**
 * Gets that page, or the first if the list has become too short to have it.
 * @param {string} route
 * @param {number} page
 * @param {Parameters<typeof get>[1]} [query]
 * @returns {Promise<import('../lib/types.js').Paged<any>>}
 */
export async function getPage(route, page, query) {
  try {
    return await get(route, { page_size: pageSize, ...query, page });
  } catch (error) {
    if (page === 1 || !(error instanceof ApiError) || error.status !== 400) throw error;
    return getPage(route, 1, query);
  }
}

/**
 * @param {import('../lib/types.js').Paged<unknown>} paged
 * @param {(page: number) => void} turnTo
 */
export function pager({ page, page_count: pages, filtered_count: total, items }, turnTo) {
  if (pages <= 1) return null;
  /** @type {(label: string, target: number) => Node} */
  const step = (label, target) => (
    smallButton(label, target >= 1 && target <= pages, () => turnTo(target)));
  const first = (page - 1) * pageSize;
  return h('nav', { 'class': 'pager', 'aria-label': 'Pages' },
    h('span', {}, `${count(first + 1)}–${count(first + items.length)} of ${count(total)}`),
    step('Previous', page - 1), step('Next', page + 1));
}

/**
 * The main table of a page. Its state is kept in the address.
 * @template Item
 * @param {{noun: string, advice: string, columns: import('./table.js').Column<Item>[],
 *   route: (vhost: string) => string, hasVhosts?: boolean}} layout `noun` is a plural. `route` is
 *   given an empty name for all virtual hosts.
 */
export function listing({ noun, advice, columns, route, hasVhosts = true }) {
  const { search } = currentAddress();
  const state = Object.fromEntries(
    ['name', 'vhost', 'sort', 'reverse', 'page'].map((key) => [key, search.get(key) ?? '']));
  /** @type {string[]} */
  let vhosts = [];
  let typing = 0;

  /** @param {Record<string, string>} changes */
  function change(changes) {
    if (!results.isConnected) return;
    rememberInAddress(Object.assign(state, { page: '' }, changes));
    void refreshNow();
  }

  const results = slot();
  const total = h('span', { class: 'total' });
  const filter = input({ 'type': 'search', 'value': state.name, 'placeholder': 'Search by name',
    'aria-label': `Search ${noun}` });
  filter.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => change({ name: filter.value }), typingPauseMs);
  };
  const picker = h('select', { 'aria-label': 'Virtual host' });
  picker.onchange = () => change({ vhost: picker.value });

  async function refresh() {
    if (hasVhosts) {
      vhosts = await vhostNames();
      const offered = new Set([...vhosts, state.vhost].filter(Boolean));
      render(picker, options([['', 'All virtual hosts'], ...offered], state.vhost));
    }
    const key = state.sort || 'name';
    const reverse = state.reverse !== '';
    const paged = await getPage(route(state.vhost), Number(state.page) || 1,
      { name: state.name, sort: key, sort_reverse: reverse }).catch((error) => {
      // Whoever monitors is offered virtual hosts whose queues they may not list.
      if (state.vhost && isOutOfReach(error)) return null;
      throw error;
    });
    if (!paged) {
      render(total);
      render(results, emptyState('No access', 'That virtual host is gone, or is not yours.'));
      return;
    }
    /** @param {import('./table.js').Column<Item>} column */
    const choose = ({ sort = '', numeric }) => (
      change({ sort, reverse: (sort === key ? !reverse : numeric) ? 'true' : '' }));
    const matching = state.name ? `${count(paged.filtered_count)} of ` : '';
    render(total, `${matching}${count(paged.total_count)} in all`);
    render(results, table(paged.items, {
      columns,
      key: (item) => [item.vhost, item.name],
      order: { key, reverse, choose },
      empty: state.name ? emptyState(`No ${noun} match`, `No name contains “${state.name}”.`)
        : emptyState(`No ${noun}`, advice),
    }), pager(paged, (page) => change({ page: String(page) })));
  }

  return {
    node: h('section', { 'class': 'panel', 'aria-label': noun },
      h('header', { class: 'toolbar', role: 'search' }, filter, hasVhosts && picker, total),
      results),
    refresh,
    vhosts: () => vhosts,
    chosenVhost: () => state.vhost,
  };
}

/**
 * A paged table within an object's page.
 * @template Item
 * @param {() => string} route
 * @param {{columns: import('./table.js').Column<Item>[], key: (item: Item) => unknown,
 *   empty: string}} layout
 */
export function sublisting(route, layout) {
  const node = slot();
  let page = 1;
  async function refresh() {
    const paged = await getPage(route(), page);
    render(node, table(paged.items, { ...layout, empty: emptyState(layout.empty) }),
      pager(paged, (wanted) => {
        page = wanted;
        void refreshNow();
      }));
  }
  return { node, refresh };
}
