// What surrounds every page: navigation, alarms, and the states of loading and failure.

import { currentAddress, href } from './lib/address.js';
import { ApiError, get, isOutOfReach, logOut, messageOf } from './lib/api.js';
import { h, render } from './lib/dom.js';
import { isPaused, togglePause, watch } from './lib/live.js';
import { may, session, setSession } from './lib/session.js';
import { theme, toggleTheme } from './lib/theme.js';
import { recordTraffic, showTrafficTo } from './pages/overview.js';
import { pageAt, sections } from './sections.js';
import { closeDialogs } from './ui/dialog.js';
import { icon } from './ui/icons.js';
import { brand, emptyState, notice } from './ui/parts.js';

/** @param {string | undefined} current */
function navigationLinks(current) {
  return sections.filter((section) => may(section.role)).map((section) => h('a', {
    'href': href(section.path),
    'class': section.startsGroup && 'starts-group',
    'aria-current': section.path === current && 'page',
  }, icon(section.label), section.label));
}

/** @param {import('./lib/session.js').Session} user */
function controlsFor(user) {
  const other = theme() === 'dark' ? 'Light' : 'Dark';
  return [
    h('button', { type: 'button', onclick: toggleTheme }, icon(other), `${other} theme`),
    h('button', { type: 'button', onclick: logOut }, icon('Log out'), 'Log out'),
    h('p', { class: 'name' }, user.name, h('small', {}, user.tags.join(', '))),
  ];
}

function liveButton() {
  const button = h('button', { type: 'button', class: 'live' });
  const show = () => {
    button.textContent = isPaused() ? 'Paused' : 'Live';
    button.title = isPaused() ? 'Resume refreshing' : 'Pause refreshing';
    button.setAttribute('aria-pressed', String(!isPaused()));
  };
  button.onclick = () => {
    togglePause();
    show();
  };
  show();
  return button;
}

/** @param {unknown} error */
function failureState(error) {
  const status = error instanceof ApiError ? error.status : undefined;
  const back = h('a', { href: href('') }, 'Go to the overview');
  if (status === 404) return emptyState('Not found', 'It does not exist, or not any more.', back);
  return emptyState(status === 401 ? 'Not allowed' : 'Cannot show this', messageOf(error), back);
}

/** @param {import('./lib/session.js').Session} user */
async function followTags(user) {
  const { tags } = await get('whoami');
  if (String(tags) !== String(user.tags) && session()?.token === user.token) {
    setSession({ ...user, tags });
  }
}

/**
 * @param {HTMLElement} app
 * @param {import('./lib/session.js').Session} user
 * @returns {() => void} Stops all that the shell has started.
 */
export function openShell(app, user) {
  const navigation = h('nav', { 'aria-label': 'Sections' });
  const controls = h('div', { class: 'controls' });
  const cluster = h('span', { class: 'name' });
  const alarms = h('div', { class: 'stack', id: 'alarms', role: 'alert' });
  const main = h('main', { tabindex: -1 });
  const menu = h('button', { type: 'button', class: 'menu' }, icon('Menu'), 'Menu');
  menu.onclick = () => menu.setAttribute('aria-expanded', String(menu.ariaExpanded !== 'true'));
  app.replaceChildren(
    h('button', { type: 'button', class: 'skip', onclick: () => main.focus() }, 'Skip to content'),
    h('div', { class: 'shell' },
      h('header', { class: 'rail' }, brand(), menu, navigation, controls),
      h('div', { class: 'sheet' }, h('div', { class: 'topline' }, cluster, liveButton()),
        alarms, main)));

  async function refreshOverview() {
    /** @type {import('./lib/types.js').Overview} */
    const overview = await get('overview');
    recordTraffic(overview);
    render(cluster, overview.cluster_name);
    render(alarms, overview.alarms.map(({ resource, reason }) => notice('bad',
      `${resource === 'store' ? 'Confirms are held up' : 'Publishers are blocked'} by the `
      + `${resource} alarm`, reason)));
    return overview;
  }

  function showPage() {
    const { segments } = currentAddress();
    const page = pageAt(segments);
    const state = h('div', { role: 'status', class: 'state' });
    const content = h('div', { class: 'stack', hidden: true }, page.content);
    closeDialogs();
    document.title = `${page.title} · Leveret`;
    menu.setAttribute('aria-expanded', 'false');
    render(navigation, navigationLinks(segments?.[0]));
    render(state, h('p', { class: 'loading' }, 'Loading…'));
    main.replaceChildren(state, content);
    main.focus({ preventScroll: true });
    scrollTo(0, 0);

    watch(async () => {
      try {
        const overview = refreshOverview();
        // All must end before the next refresh starts, also if one fails.
        const results = await Promise.allSettled(
          [page.refresh(overview), overview, followTags(user)]);
        for (const result of results) if (result.status === 'rejected') throw result.reason;
        content.hidden = false;
        render(state);
      } catch (error) {
        if (isOutOfReach(error)) content.hidden = true;
        render(state, content.hidden ? failureState(error)
          : notice('warn', 'These figures are out of date', messageOf(error)));
      }
    });
  }

  const showControls = () => render(controls, controlsFor(user));
  const listening = new AbortController();
  addEventListener('hashchange', showPage, { signal: listening.signal });
  addEventListener('themechange', showControls, { signal: listening.signal });
  showTrafficTo(user.name);
  showControls();
  showPage();
  return () => {
    listening.abort();
    watch(null);
  };
}
