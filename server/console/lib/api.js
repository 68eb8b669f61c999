// The client of the management API.

import { parseExactly } from './json.js';
import { session, setSession } from './session.js';

const patienceMs = 60_000;

export class ApiError extends Error {
  /**
   * @param {number} status 0 if no answer came.
   * @param {{error?: string, reason?: string, conflicts?: string[]}} body
   */
  constructor(status, body) {
    super(body.reason?.trim() || `The broker answered with status ${status}.`);
    this.status = status;
    this.code = body.error;
    this.conflicts = body.conflicts;
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Whether the object is gone or forbidden, as opposed to a failure that may pass.
 * @param {unknown} error
 */
export function isOutOfReach(error) {
  return error instanceof ApiError && [401, 404].includes(error.status);
}

/** Spelt plainly, these names are other routes of the API. */
const escapedNames = new Map([['detailed', '%64etailed'],
  ['without-permissions', '%77ithout-permissions']]);

/** @param {string[]} segments */
export function path(...segments) {
  // A browser resolves these, even if escaped: purging queue "." would delete queue "contents".
  const lost = segments.find((segment) => ['', '.', '..'].includes(segment));
  if (lost !== undefined) {
    throw new Error(`A browser cannot put the name “${lost}” in a URL. Use the command line.`);
  }
  return segments.map((name) => escapedNames.get(name) ?? encodeURIComponent(name)).join('/');
}

/**
 * @param {string} method
 * @param {string} route
 * @param {{body?: BodyInit, authorization?: string, timeoutMs?: number}} [options]
 */
export async function request(method, route, { body, authorization, timeoutMs } = {}) {
  const token = session()?.token;
  // The rest of a refresh that a logout has overtaken.
  if (!token && !authorization) throw new ApiError(401, { reason: 'You are logged out.' });
  const response = await fetch(`api/${route}`, {
    method,
    body,
    credentials: 'omit',
    headers: {
      'Authorization': authorization ?? `Bearer ${token}`,
      'Content-Type': 'application/json',
    },
    signal: timeoutMs ? AbortSignal.timeout(timeoutMs) : null,
  }).catch(() => {
    throw new ApiError(0, { reason: 'The broker cannot be reached.' });
  });
  if (response.ok) return response;
  const error = new ApiError(response.status, await response.json().catch(() => ({})));
  if (error.code === 'not_authorized' && token && token === session()?.token) {
    setSession(null, 'Your session has ended. Log in again.');
  }
  throw error;
}

/**
 * @param {string} route
 * @param {Record<string, string | number | boolean>} [query]
 * @returns {Promise<any>}
 */
export async function get(route, query = {}) {
  const search = new URLSearchParams(
    Object.entries(query).map(([key, value]) => [key, String(value)]));
  const target = String(search) ? `${route}?${search}` : route;
  return (await request('GET', target, { timeoutMs: patienceMs })).json();
}

/**
 * As `get`, for an answer that holds messages' headers.
 * @param {string} route
 * @param {URLSearchParams} query
 */
export async function getExactly(route, query) {
  const response = await request('GET', `${route}?${query}`, { timeoutMs: patienceMs });
  return parseExactly(await response.text());
}

/**
 * @param {'PUT' | 'POST'} method
 * @param {string} route
 * @param {object} body
 */
export function send(method, route, body) {
  return request(method, route, { body: JSON.stringify(body), timeoutMs: patienceMs });
}

/** @param {string} route */
export function remove(route) {
  return request('DELETE', route, { timeoutMs: patienceMs });
}

/**
 * As PUT, which would replace what has that name without a word.
 * @param {string} route
 * @param {object} body
 */
export async function create(route, body) {
  const exists = await get(route).then(() => true, (error) => {
    if (error instanceof ApiError && error.status === 404) return false;
    throw error;
  });
  if (exists) throw new Error('That name is taken.');
  await send('PUT', route, body);
}

/** @returns {Promise<string[]>} */
export async function vhostNames() {
  /** @type {{name: string}[]} */
  const vhosts = await get('vhosts', { disable_stats: true, columns: 'name', sort: 'name' });
  return vhosts.map((vhost) => vhost.name);
}

/**
 * @param {string} name
 * @param {string} password
 */
export async function logIn(name, password) {
  const bytes = new TextEncoder().encode(`${name}:${password}`);
  const authorization = `Basic ${btoa(String.fromCharCode(...bytes))}`;
  const response = await request('POST', 'session', { authorization, timeoutMs: patienceMs });
  setSession(await response.json());
}

export async function logOut() {
  const notice = await remove('session').then(() => undefined,
    () => 'This tab has forgotten the session, but the broker could not be told to end it.');
  setSession(null, notice);
}
