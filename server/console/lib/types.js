// What the console reads of the API's objects, and what a page is.

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {import('./dom.js').Content} content Built once, so that its forms keep their state.
 * @property {(overview: Promise<Overview>) => Promise<void>} refresh Fills the content's slots.
 */

/** @typedef {Record<string, unknown>} Table */
/** @typedef {{messages: number, messages_ready: number, messages_unacknowledged: number}} Depth */

/**
 * @template Item
 * @typedef {{items: Item[], page: number, page_count: number, filtered_count: number,
 *   total_count: number}} Paged
 */

/**
 * @typedef {{cluster_name: string, product_version: string, queue_totals: Depth,
 *   message_stats: object, object_totals: Record<string, number>,
 *   alarms: {resource: string, reason: string}[],
 *   listeners: {protocol: string, port: number}[]}} Overview
 */

/**
 * @typedef {{name: string, uptime: number, mem_used: number, mem_limit: number, disk_free: number,
 *   disk_free_limit: number, disk_free_alarm: boolean, fd_used: number, fd_total: number,
 *   role?: string}} Broker
 */

/**
 * @typedef {{name: string, address: string, role: string, running: boolean, in_sync: boolean,
 *   lag_entries: number | null, lag_seconds: number, disk_free?: number}} Member
 */

/** @typedef {{size: number, epoch: number, etcd_reachable: boolean, members: Member[]}} Cluster */

/**
 * @typedef {{name: string, vhost: string, type: string, durable: boolean, auto_delete: boolean,
 *   arguments: Table, policy?: string | null, operator_policy?: string | null,
 *   message_stats: object}} Declared
 */

/** @typedef {Declared & {internal: boolean}} Exchange */

/**
 * @typedef {Declared & Depth & {exclusive: boolean, consumers: number, message_bytes: number,
 *   memory: number, oldest_message_age_seconds: number | null, effective_policy_definition: Table,
 *   messages_delayed: number, messages_retrying: number, messages_deduplicated: number,
 *   consumer_details: Consumer[]}} Queue
 */

/**
 * @typedef {Queue & {first_offset: number, next_offset: number, stream_bytes: number,
 *   cursors: number, max_cursor_lag: number | null, compacted_offset?: number}} Stream
 */

/**
 * @typedef {{name: string, vhost: string, queue: string, offset: number, lag: number,
 *   consumers: number, messages_unacknowledged: number}} Cursor
 */

/**
 * @typedef {{vhost: string, source: string, destination: string, routing_key: string,
 *   destination_type: 'queue' | 'exchange', arguments: Table, properties_key: string}} Binding
 */

/**
 * @typedef {{consumer_tag: string, queue: {name: string, vhost: string}, ack_required: boolean,
 *   channel_details: {name: string}, exclusive: boolean, prefetch_count: number, active: boolean,
 *   arguments: Table}} Consumer
 */

/**
 * @typedef {{payload: string, payload_encoding: string, payload_bytes: number, exchange: string,
 *   routing_key: string, redelivered?: boolean, properties: Table & {headers?: Table}}} Message
 */

/**
 * @typedef {Message & {id: string, state: string, enqueued_at: number, ready_at?: number,
 *   expires_at?: number, delivery_count: number, offset?: number}} ListedMessage
 */

/**
 * @typedef {{name: string, user_provided_name?: string, vhost: string, user: string, state: string,
 *   channels: number, channel_max: number, frame_max: number, timeout: number, ssl: boolean,
 *   ssl_protocol: string | null, ssl_cipher: string | null, peer_cert_subject: string | null,
 *   auth_mechanism: string, connected_at: number, client_properties: Table}} Connection
 */

/**
 * @typedef {{name: string, vhost: string, user: string, confirm: boolean, transactional: boolean,
 *   connection_details: {name: string}, prefetch_count: number, consumer_count: number,
 *   messages_unacknowledged: number, messages_unconfirmed: number, message_stats: object,
 *   consumer_details: Consumer[]}} Channel
 */

/**
 * @typedef {{name: string, tags: string[], password_hash: string, hashing_algorithm: string,
 *   limits: Record<string, number>}} User
 */

/**
 * @typedef {Depth & {name: string, description: string, tags: string[],
 *   default_queue_type: string, message_stats: object}} Vhost
 */

/**
 * @typedef {{user: string, vhost: string, exchange?: string, configure?: string, write: string,
 *   read: string}} Permission
 */

/**
 * @typedef {{name: string, vhost: string, pattern: string, 'apply-to': string, priority: number,
 *   definition: Table}} Policy
 */

export {};
