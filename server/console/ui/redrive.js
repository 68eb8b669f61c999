// Deleting and redriving messages: the questions, the progress and the result.

import { messageOf, path, send } from '../lib/api.js';
import { h, render } from '../lib/dom.js';
import { count, counted } from '../lib/format.js';
import { refreshNow } from '../lib/live.js';
import { ask } from './dialog.js';
import { row, textField } from './form.js';
import { button, code, notice, toast } from './parts.js';

/** @typedef {{ids?: string[], filter?: [string, string][], state?: string}} Choice */
/** @typedef {Record<string, number>} Skips */
/** @typedef {{moved: number, skipped: Skips, next: string | null}} Moves */

// A redrive is asked for in steps, so that it has progress to show and can be stopped.
const messagesPerStep = 500;

/** @type {Record<string, string>} */
const skipReasons = {
  gone: 'no longer in that place in the queue',
  unacknowledged: 'held by a consumer',
  no_origin: 'not a dead letter of another queue, and so in need of a target',
  no_target: 'the queue where it died no longer exists',
  target_full: 'the target is at its length limit',
};

/** @param {Skips} skipped */
function skipList(skipped) {
  const items = Object.entries(skipped).map(([reason, number]) => (
    h('li', {}, `${count(number)} skipped: ${skipReasons[reason] ?? reason}`)));
  return items.length > 0 && h('ul', {}, items);
}

/** @type {(title: string, done: number, skipped: Skips) => Node} */
const result = (title, done, skipped) => {
  const skips = skipList(skipped);
  return notice(done > 0 && !skips ? 'good' : 'warn', title, skips);
};

/** @param {Choice} choice */
function describe({ ids, filter, state }) {
  if (ids) return ids.length === 1 ? 'The selected message' : `Each of the ${ids.length} selected`;
  if (!filter) return 'Every message';
  return [`Every message${state ? `, ${state} or not,` : ''} with `,
    filter.flatMap(([header, value], index) => [index > 0 && ' and ', code(`${header}=${value}`)])];
}

/**
 * @param {string} route
 * @param {Choice} choice
 * @param {import('./form.js').Values} values
 */
function newRedrive(route, { ids, filter = [] }, values) {
  const request = { ids, filter: Object.fromEntries(filter),
    target: values.text('target') || undefined };
  const limit = Number(values.text('limit')) || Infinity;
  /** @type {string | undefined} */
  let after;
  const run = {
    moved: 0,
    /** @type {Skips} */
    skipped: {},
    isThrough: false,
    isStopped: false,
    async step() {
      const response = await send('POST', route,
        { ...request, after, limit: Math.min(limit - run.moved, messagesPerStep) });
      /** @type {Moves} */
      const { moved, skipped, next } = await response.json();
      run.moved += moved;
      for (const [reason, number] of Object.entries(skipped)) {
        run.skipped[reason] = (run.skipped[reason] ?? 0) + number;
      }
      run.isThrough = next === null || run.moved >= limit;
      after = next ?? undefined;
    },
  };
  return run;
}

/**
 * @param {string} vhost
 * @param {string} queue
 * @param {() => void} onChange
 */
export function messageActions(vhost, queue, onChange) {
  const node = h('div', { class: 'outcome', role: 'status' });
  const subject = () => h('p', { class: 'subject name' }, queue);
  let isRunning = false;

  /** @param {Node} outcome */
  function finish(outcome) {
    render(node, outcome);
    node.scrollIntoView({ block: 'nearest' });
    onChange();
    void refreshNow();
  }

  /** @param {ReturnType<typeof newRedrive>} run */
  async function follow(run) {
    const moved = () => counted(run.moved, 'message');
    const stop = () => { run.isStopped = true; };
    isRunning = true;
    try {
      while (!run.isThrough && !run.isStopped && node.isConnected) {
        render(node, h('div', { class: 'progress' }, h('progress', { 'aria-label': 'Redriving' }),
          h('span', {}, `Moved ${moved()} so far`), button('Stop', stop, 'small')));
        await run.step();
      }
      const title = run.isThrough ? `Moved ${moved()}` : `Stopped after moving ${moved()}`;
      if (node.isConnected) finish(result(title, run.moved, run.skipped));
      else toast(`${title} from ${queue}`);
    } catch (error) {
      const title = `The redrive failed after moving at least ${moved()}`;
      if (node.isConnected) finish(notice('bad', title, [messageOf(error), skipList(run.skipped)]));
      else toast(title);
    }
    isRunning = false;
  }

  /** @param {Choice} choice */
  const redrive = (choice) => ask({
    title: 'Redrive from this queue?',
    verb: 'Redrive',
    destroys: true,
    body: [
      subject(),
      h('p', {}, describe(choice), ' will go back to the queue where it died, or to the '
        + 'target if you name one. Leaving this page stops the redrive.'),
      row(textField('Target queue', 'target', { placeholder: 'Where each died' }),
        !choice.ids
          && textField('At most', 'limit', { type: 'number', min: 1, placeholder: 'All' })),
    ],
    // The first step is taken here, so that a wrong target can be corrected.
    async action(values) {
      const run = newRedrive(path('queues', vhost, queue, 'redrive'), choice, values);
      await run.step();
      void follow(run);
    },
  });

  /** @param {string[]} ids */
  const remove = (ids) => ask({
    title: 'Delete from this queue?',
    verb: 'Delete',
    destroys: true,
    body: [subject(),
      h('p', {}, `${counted(ids.length, 'message')} will be lost, and not dead-lettered.`)],
    async action() {
      const response = await send('POST', path('queues', vhost, queue, 'messages', 'delete'),
        { ids });
      const { deleted, skipped } = await response.json();
      finish(result(`Deleted ${counted(deleted, 'message')}`, deleted, skipped));
    },
  });

  /** @type {<Choice>(action: (choice: Choice) => void) => (choice: Choice) => void} */
  const whenIdle = (action) => (choice) => (
    isRunning ? toast('Wait for the redrive, or stop it') : action(choice));

  return { node, redrive: whenIdle(redrive), remove: whenIdle(remove) };
}
