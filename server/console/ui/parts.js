// Small pieces that many pages use.

import { exchangeName, href } from '../lib/address.js';
import { h } from '../lib/dom.js';
import { isStructured, toTyped } from '../lib/json.js';

/** @typedef {import('../lib/dom.js').Content} Content */
/** @typedef {'plain' | 'good' | 'warn' | 'bad'} Tone */

export function brand() {
  return h('span', { class: 'brand' }, h('img', { src: 'logo.svg', alt: '' }), 'Leveret');
}

/**
 * @param {string} title
 * @param {Content} context Where the page belongs, or what it is for.
 * @param {Content[]} actions
 */
export function heading(title, context, ...actions) {
  return h('div', { class: 'heading' },
    h('div', {}, h('h1', { class: 'name' }, title), h('p', {}, context)),
    h('div', { class: 'actions' }, ...actions));
}

/**
 * @param {string} title
 * @param {Content} body
 * @param {Content[]} actions
 */
export function panel(title, body, ...actions) {
  return h('section', { 'class': 'panel', 'aria-label': title },
    h('header', {}, h('h2', {}, title), ...actions), body);
}

/** @param {Content[]} panels */
export const columns = (...panels) => h('div', { class: 'columns' }, ...panels);

/**
 * @param {string} label
 * @param {() => void} onclick
 * @param {string} [kind] Any of primary, danger and small.
 */
export function button(label, onclick, kind = '') {
  return h('button', { type: 'button', class: `button ${kind}`, onclick }, label);
}

/**
 * A small button that keeps the focus when it has nothing to do.
 * @param {string} label
 * @param {boolean} isEnabled
 * @param {() => void} action
 * @param {string} [kind]
 */
export function smallButton(label, isEnabled, action, kind = '') {
  return h('button', { 'type': 'button', 'class': `button small ${kind}`,
    'aria-disabled': `${!isEnabled}`, 'onclick': () => isEnabled && action() }, label);
}

/**
 * @param {string} text
 * @param {Tone} [tone]
 */
export const badge = (text, tone = 'plain') => h('span', { class: `badge ${tone}` }, text);

/** @param {(string | false | null | undefined)[]} texts Only those that are strings are shown. */
export function badges(texts) {
  return h('span', { class: 'badges' }, texts.map((text) => (text ? badge(text) : null)));
}

/**
 * @param {Tone} tone
 * @param {string} title
 * @param {Content} [detail]
 */
export function notice(tone, title, detail) {
  return h('div', { class: `notice ${tone}` }, h('strong', {}, title), detail);
}

/**
 * @param {string} title
 * @param {string} [advice]
 * @param {Content} [action]
 */
export function emptyState(title, advice, action) {
  return h('div', { class: 'empty' }, h('strong', {}, title), h('p', {}, advice), action);
}

/** @param {[label: string, value: string, tone?: Tone | false][]} figures */
export function tiles(figures) {
  return h('dl', { class: 'tiles' }, figures.map(([label, value, tone]) => (
    h('div', { class: tone }, h('dt', {}, label), h('dd', {}, value)))));
}

/** @param {[label: string, value: Content][]} entries Those without a value are left out. */
export function facts(entries) {
  return h('dl', { class: 'facts' }, entries.filter(([, value]) => value || value === 0).map(
    ([label, value]) => h('div', {}, h('dt', {}, label), h('dd', { class: 'name' }, value))));
}

/** @param {string} text */
export const code = (text) => h('code', {}, text === '' ? h('i', {}, 'empty') : text);

/**
 * Arguments, headers or a policy's definition; null if there are none.
 * @param {object} table
 * @returns {Node | null}
 */
export function pairs(table) {
  const items = Object.entries(table).map(([key, value]) => {
    const nested = isStructured(value) && pairs(value);
    return h('li', {}, h('code', {}, h('span', {}, `${key}: `), !nested && toTyped(value)), nested);
  });
  return items.length === 0 ? null : h('ul', { class: 'pairs' }, items);
}

/**
 * A link to the page of the object that the last segment names.
 * @param {string[]} segments
 */
export function link(...segments) {
  return h('a', { class: 'name', href: href(...segments) }, segments.at(-1));
}

/**
 * @param {string} vhost
 * @param {string} name
 */
export const exchangeLink = (vhost, name) => link('exchanges', vhost, exchangeName(name));

/**
 * @param {string} section
 * @param {string} label
 * @param {string} [vhost]
 */
export function trail(section, label, vhost) {
  return [h('a', { href: href(section) }, label),
    vhost !== undefined && h('span', { class: 'name' }, ` · virtual host ${vhost}`)];
}

/** @param {string} text */
export function toast(text) {
  const element = h('p', { class: 'name' }, text);
  document.getElementById('toasts')?.replaceChildren(element);
  setTimeout(() => element.remove(), 5000);
}
