import { href } from '../lib/address.js';
import { create, get, path, remove, send } from '../lib/api.js';
import { h, render, slot } from '../lib/dom.js';
import { count, counted } from '../lib/format.js';
import { ask, askToDestroy } from '../ui/dialog.js';
import { nameField, selectField, textField } from '../ui/form.js';
import { grants } from '../ui/grants.js';
import { listing } from '../ui/listing.js';
import { badges, button, columns, facts, heading, link, panel, trail } from '../ui/parts.js';
import { countColumn, rateColumn, textColumn } from '../ui/table.js';
import { queueTypes } from './queues.js';

/** @typedef {import('../lib/types.js').Vhost} Vhost */

/** @param {Vhost} [old] */
function editVhost(old) {
  ask({
    title: old ? 'Edit the virtual host' : 'Add a virtual host',
    verb: old ? 'Save' : 'Add',
    body: [
      !old && nameField(),
      textField('Description', 'description', { value: old?.description }),
      textField('Tags', 'tags', { value: old?.tags.join(', ') }, 'Comma-separated.'),
      selectField('Default queue type', 'type', queueTypes, old?.default_queue_type),
    ],
    action(values) {
      const route = path('vhosts', old?.name ?? values.text('name'));
      const body = { description: values.text('description'), tags: values.list('tags'),
        default_queue_type: values.text('type') };
      return old ? send('PUT', route, body) : create(route, body);
    },
    done: old ? 'Virtual host saved' : 'Virtual host added',
  });
}

/** @returns {import('../lib/types.js').Page} */
export function vhostsPage() {
  /** @type {import('../ui/table.js').Column<Vhost>[]} */
  const layout = [
    { label: 'Name', sort: 'name', cell: (vhost) => link('vhosts', vhost.name) },
    textColumn('Description', 'description'),
    { label: 'Tags', cell: (vhost) => badges(vhost.tags) },
    countColumn('Ready', 'messages_ready'),
    countColumn('Unacked', 'messages_unacknowledged'),
    rateColumn('Published', 'publish'),
    rateColumn('Delivered', 'deliver_get'),
  ];
  const list = listing({ noun: 'virtual hosts', columns: layout, route: () => 'vhosts',
    hasVhosts: false, advice: 'Clients need one to connect to.' });
  return {
    title: 'Virtual hosts',
    content: [
      heading('Virtual hosts', null, button('Add virtual host', () => editVhost(), 'primary')),
      list.node,
    ],
    refresh: list.refresh,
  };
}

/**
 * @param {string} name
 * @returns {import('../lib/types.js').Page}
 */
export function vhostPage(name) {
  const details = slot();
  const granted = grants('vhost', name);
  /** @type {Vhost} */
  let vhost;
  const destroy = () => askToDestroy({
    verb: 'Delete', noun: 'virtual host', name,
    consequence: 'All its queues, exchanges, policies and permissions will be lost, with '
      + `${counted(vhost.messages, 'message')}, and its connections closed.`,
    action: () => remove(path('vhosts', name)),
    done: 'Virtual host deleted',
    leaveTo: href('vhosts'),
  });
  return {
    title: name,
    content: [
      heading(name, trail('vhosts', 'Virtual hosts'), button('Delete', destroy, 'danger')),
      columns(panel('Details', details, button('Edit details', () => editVhost(vhost), 'small')),
        granted.limits),
      granted.permissions,
    ],
    async refresh() {
      [vhost] = await Promise.all([get(path('vhosts', name)), granted.refresh()]);
      const queues = `${href('queues')}?${new URLSearchParams({ vhost: name })}`;
      render(details, facts([
        ['Description', vhost.description],
        ['Tags', vhost.tags.length > 0 && badges(vhost.tags)],
        ['Default queue type', vhost.default_queue_type],
        ['Messages', [`${count(vhost.messages)} in `, h('a', { href: queues }, 'its queues')]],
      ]));
    },
  };
}
