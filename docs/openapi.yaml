openapi: 3.1.0
info:
  title: Leveret management API
  version: 4.2.0
  description: >
    RabbitMQ's management API, as Leveret serves it; api.md has the rules that all routes share.
    `x-role` is the tag that an operation needs. Replies mark no key as required, since `columns`
    can leave any out.
servers:
  - url: http://127.0.0.1:15672
security:
  - password: []
  - token: []

components:
  securitySchemes:
    password: {type: http, scheme: basic}
    token: {type: http, scheme: bearer, description: From POST /api/session}

  schemas:
    Text: &text {type: string}
    MaybeText: &maybe_text {type: [string, 'null']}
    Texts: &texts {type: array, items: *text}
    Tags: &tags {type: [array, string], items: *text, description: Replies have the array}
    Flag: &flag {type: boolean}
    Integer: &integer {type: integer}
    Count: &count {type: integer, minimum: 0}
    Table: &table {type: object}
    Rate: &rate {type: object, properties: {rate: {type: number, description: Per second}}}
    Refusal:
      type: object
      required: [error, reason]
      properties: {error: *text, reason: *text, conflicts: *texts}
    Listing:
      type: [array, object]
      description: An array; with `page`, an object whose `items` are part of that array
      properties: {
        items: {type: array}, page: *count, page_size: *count, page_count: *count,
        item_count: *count, filtered_count: *count, total_count: *count}
    Version: *text
    Nothing: {type: array, maxItems: 0}
    Name:
      type: object
      properties: {name: *text}
    MessageStats:
      type: object
      properties: {
        publish: *count, publish_details: *rate, confirm: *count, confirm_details: *rate,
        return_unroutable: *count, return_unroutable_details: *rate,
        drop_unroutable: *count, drop_unroutable_details: *rate,
        deliver: *count, deliver_details: *rate,
        deliver_no_ack: *count, deliver_no_ack_details: *rate, get: *count, get_details: *rate,
        get_no_ack: *count, get_no_ack_details: *rate, get_empty: *count, get_empty_details: *rate,
        deliver_get: *count, deliver_get_details: *rate,
        redeliver: *count, redeliver_details: *rate, ack: *count, ack_details: *rate,
        publish_in: *count, publish_in_details: *rate,
        publish_out: *count, publish_out_details: *rate}
    Alarm:
      type: object
      properties: {node: *text, resource: {enum: [disk, memory, store]}, reason: *text}
    Listener:
      type: object
      properties: {node: *text, protocol: *text, ip_address: *text, port: *count, tls: *flag}
    Context:
      type: object
      properties: {node: *text, description: *text, path: *text, port: *text}
    ExchangeType:
      type: object
      properties: {name: *text, enabled: *flag}
    Churn:
      type: object
      properties: {
        connection_created: *count, connection_created_details: *rate,
        connection_closed: *count, connection_closed_details: *rate,
        channel_created: *count, channel_created_details: *rate,
        channel_closed: *count, channel_closed_details: *rate,
        queue_declared: *count, queue_declared_details: *rate,
        queue_created: *count, queue_created_details: *rate,
        queue_deleted: *count, queue_deleted_details: *rate}
    ObjectTotals:
      type: object
      properties: {
        connections: *count, channels: *count, exchanges: *count, queues: *count, consumers: *count}
    QueueTotals:
      type: object
      properties: {
        messages: *count, messages_details: *rate,
        messages_ready: *count, messages_ready_details: *rate,
        messages_delayed: *count, messages_retrying: *count, messages_deduplicated: *count,
        messages_unacknowledged: *count, messages_unacknowledged_details: *rate}
    Overview:
      type: object
      properties: {
        rabbitmq_version: *text, management_version: *text, product_name: *text,
        product_version: *text, cluster_name: *text, node: *text, rates_mode: *text,
        default_queue_type: *text, message_stats: {$ref: '#/components/schemas/MessageStats'},
        churn_rates: {$ref: '#/components/schemas/Churn'},
        object_totals: {$ref: '#/components/schemas/ObjectTotals'},
        queue_totals: {$ref: '#/components/schemas/QueueTotals'},
        exchange_types: {type: array, items: {$ref: '#/components/schemas/ExchangeType'}},
        listeners: {type: array, items: {$ref: '#/components/schemas/Listener'}},
        contexts: {type: array, items: {$ref: '#/components/schemas/Context'}},
        alarms: {type: array, items: {$ref: '#/components/schemas/Alarm'}}}
    Node:
      type: object
      properties: {
        name: *text, type: *text, running: *flag, being_drained: *flag, uptime: *count,
        os_pid: *text, partitions: *texts, enabled_plugins: *texts, processors: *count,
        run_queue: *count, mem_used: *count, mem_used_details: *rate, mem_limit: *count,
        mem_alarm: *flag, disk_free: *count, disk_free_details: *rate, disk_free_limit: *count,
        disk_free_alarm: *flag, fd_used: *count, fd_used_details: *rate, fd_total: *count,
        sockets_used: *count, sockets_used_details: *rate, sockets_total: *count,
        proc_used: *count, proc_used_details: *rate, proc_total: *count,
        address: *text, role: &role {enum: [leader, follower]}, in_sync: *flag,
        lag_entries: &lag {type: [integer, 'null']}, lag_seconds: {type: number}}
    Member:
      type: object
      properties: {
        name: *text, address: *text, role: *role, running: *flag, in_sync: *flag,
        lag_entries: *lag, lag_seconds: {type: number}, disk_free: *count}
    Cluster:
      type: object
      properties: {
        name: *text, size: *count, epoch: *count, etcd_reachable: *flag, leader: *text,
        in_sync: *texts, members: {type: array, items: {$ref: '#/components/schemas/Member'}}}
    MemoryUse:
      type: object
      properties: {
        queue_procs: *count, binary: *count, other_system: *count, strategy: *text,
        total: {type: object, properties: {rss: *count, allocated: *count, erlang: *count}}}
    Memory:
      type: object
      properties: {memory: {$ref: '#/components/schemas/MemoryUse'}}
    Health:
      type: object
      required: [status]
      properties: {
        status: {enum: [ok, failed]}, reason: *text,
        alarms: {type: array, items: {$ref: '#/components/schemas/Alarm'}}, port: *count,
        protocols: *texts, ports: {type: array, items: *count},
        missing: {type: [integer, array], items: *text}}
    Whoami:
      type: object
      properties: {name: *text, tags: *texts, is_internal_user: *flag}
    Session:
      type: object
      properties: {token: *text, name: *text, tags: *texts}
    Hash:
      type: object
      properties: {ok: *text}
    User:
      type: object
      description: A PUT needs `tags`, and clears the password if it gives neither form of it
      properties: {
        name: *text, tags: *tags, password_hash: *text, hashing_algorithm: *text, limits: *table,
        password: {type: string, writeOnly: true}}
    UserNames:
      type: object
      required: [users]
      properties: {users: *texts}
    QueueType: &queue_type {enum: [classic, quorum, stream]}
    VhostSettings:
      type: object
      description: "`limits`, unless it is empty, replaces all of the virtual host's limits"
      properties: {description: *text, tags: *tags, default_queue_type: *queue_type, limits: *table}
    Vhost:
      type: object
      properties: {
        name: *text, description: *text, tags: *tags, default_queue_type: *queue_type,
        metadata: {$ref: '#/components/schemas/VhostSettings'}, tracing: *flag,
        cluster_state: *table, messages: *count, messages_details: *rate,
        messages_ready: *count, messages_ready_details: *rate,
        messages_delayed: *count, messages_retrying: *count, messages_deduplicated: *count,
        messages_unacknowledged: *count, messages_unacknowledged_details: *rate,
        recv_oct: *count, recv_oct_details: *rate, send_oct: *count, send_oct_details: *rate,
        message_stats: {$ref: '#/components/schemas/MessageStats'}}
    Permission:
      type: object
      description: A PUT needs all three patterns
      properties: {user: *text, vhost: *text, configure: *text, write: *text, read: *text}
    TopicPermission:
      type: object
      description: A PUT needs `exchange` and both patterns
      properties: {user: *text, vhost: *text, exchange: *text, write: *text, read: *text}
    QueueSettings:
      type: object
      description: The flags are false unless given. The argument `x-queue-type` overrides `type`.
      properties: {type: *queue_type, durable: *flag, auto_delete: *flag, arguments: *table}
    Queue:
      type: object
      description: The keys from `first_offset` to `compacted_offset` are a stream's
      properties: {
        name: *text, vhost: *text, type: *queue_type, durable: *flag,
        auto_delete: *flag, exclusive: *flag, arguments: *table, node: *text, state: *text,
        policy: *maybe_text, operator_policy: *maybe_text, effective_policy_definition: *table,
        messages: *count, messages_details: *rate,
        messages_ready: *count, messages_ready_details: *rate,
        messages_delayed: *count, messages_retrying: *count, messages_deduplicated: *count,
        messages_unacknowledged: *count, messages_unacknowledged_details: *rate,
        dead_letters_dropped: *count,
        messages_ram: *count, messages_persistent: *count, message_bytes: *count,
        message_bytes_ready: *count, message_bytes_unacknowledged: *count,
        message_bytes_ram: *count, message_bytes_persistent: *count, memory: *count,
        consumers: *count, consumer_utilisation: {type: number}, consumer_capacity: {type: number},
        oldest_message_age_seconds: {type: [number, 'null'], description: Seconds},
        head_message_timestamp: {type: [integer, 'null']}, idle_since: *text, leader: *text,
        members: *texts, online: *texts, delivery_limit: *integer,
        first_offset: *count, next_offset: *count, stream_bytes: *count, cursors: *count,
        max_cursor_lag: {type: [integer, 'null']}, compacted_offset: *count,
        exclusive_consumer_tag: *maybe_text, single_active_consumer_tag: *maybe_text,
        message_stats: {$ref: '#/components/schemas/MessageStats'},
        consumer_details: {type: array, items: {$ref: '#/components/schemas/Consumer'}}}
    Offset: &offset
      type: [integer, string]
      minimum: 0
      pattern: '^(first|last|next|[0-9]+[YMDhms]?)$'
      description: A number, first, last, next, or an interval such as 1h
    Timestamp: &timestamp {
      type: integer, minimum: 0, maximum: 253402300799, description: Unix time in seconds}
    CursorStart:
      type: object
      oneOf: [{required: [offset]}, {required: [timestamp]}]
      properties: {offset: *offset, timestamp: *timestamp}
    Cursor:
      type: object
      properties: {
        name: *text, vhost: *text, queue: *text, offset: *count, lag: *count, consumers: *count,
        messages_unacknowledged: *count}
    ExchangeSettings:
      type: object
      description: The type is direct, and the flags are false, unless given
      properties: {
        type: *text, durable: *flag, auto_delete: *flag, internal: *flag, arguments: *table}
    Exchange:
      type: object
      properties: {
        name: *text, vhost: *text, type: *text, durable: *flag, auto_delete: *flag, internal: *flag,
        arguments: *table, policy: *text, operator_policy: *text,
        message_stats: {$ref: '#/components/schemas/MessageStats'}}
    BindingSettings:
      type: object
      properties: {routing_key: *text, arguments: *table}
    Binding:
      type: object
      properties: {
        source: *text, vhost: *text, destination: *text,
        destination_type: {enum: [queue, exchange]}, routing_key: *text, arguments: *table,
        properties_key: *text}
    Properties:
      type: [object, array]
      description: A message that has none is shown with an empty array
      properties: {
        content_type: *text, content_encoding: *text, headers: *table, delivery_mode: *count,
        priority: *count, correlation_id: *text, reply_to: *text, expiration: *text,
        message_id: *text, timestamp: *count, type: *text, user_id: *text, app_id: *text,
        cluster_id: *text}
    Publish:
      type: object
      required: [routing_key, properties, payload, payload_encoding]
      properties: {
        routing_key: *text, payload: *text, payload_encoding: {enum: [string, base64]},
        properties: {$ref: '#/components/schemas/Properties'}}
    Routed:
      type: object
      properties: {routed: *flag}
    BackupSettings:
      type: object
      description: The name is the time in UTC unless given
      properties: {name: {type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$'}}
    Backup:
      type: object
      properties: {name: *text, path: *text, bytes: *count}
    Probe:
      type: object
      required: [routing_key]
      properties: {routing_key: *text, properties: {$ref: '#/components/schemas/Properties'}}
    Route:
      type: object
      properties: {queues: *texts, exchanges: *texts}
    Get:
      type: object
      required: [count, ackmode, encoding]
      properties: {
        count: {type: integer, minimum: 0, maximum: 100000}, encoding: {enum: [auto, base64]},
        truncate: *count,
        ackmode: {enum: [ack_requeue_true, ack_requeue_false,
                         reject_requeue_true, reject_requeue_false]}}
    Message:
      type: object
      properties: {
        payload: *text, payload_encoding: {enum: [string, base64]}, payload_bytes: *count,
        redelivered: *flag, exchange: *text, routing_key: *text, message_count: *count,
        properties: {$ref: '#/components/schemas/Properties'}}
    Messages: {type: array, items: {$ref: '#/components/schemas/Message'}}
    MessageState: &message_state {enum: [ready, unacknowledged, delayed, retrying]}
    ListedMessage:
      type: object
      description: Times are Unix times in milliseconds. Only those in a stream's log have `offset`.
      properties: {
        id: *text, state: *message_state, enqueued_at: *count, ready_at: *count, expires_at: *count,
        delivery_count: *count, payload: *text, payload_encoding: {enum: [string, base64]},
        payload_bytes: *count, exchange: *text, routing_key: *text, offset: *count,
        properties: {$ref: '#/components/schemas/Properties'}}
    MessagePage:
      type: object
      description: It can be short or empty before the end, where `next` is null
      properties: {
        items: {type: array, items: {$ref: '#/components/schemas/ListedMessage'}},
        next: *maybe_text}
    Ids: &ids {type: array, items: *text, maxItems: 10000}
    MessageIds:
      type: object
      required: [ids]
      properties: {ids: *ids}
    Redrive:
      type: object
      description: With no key, all dead letters. `after` cannot be given with `ids`.
      properties: {
        filter: {type: object, maxProperties: 32,
                 additionalProperties: {type: [string, number, boolean]}},
        ids: *ids, limit: {type: integer, minimum: 1}, target: *text, after: *text}
    Skips:
      type: object
      description: How many were left as they are, by reason. A count of 0 is left out.
      properties: {
        gone: *count, unacknowledged: *count, no_origin: *count, no_target: *count,
        target_full: *count}
    Deleted:
      type: object
      properties: {deleted: *count, skipped: {$ref: '#/components/schemas/Skips'}}
    Moved:
      type: object
      properties: {moved: *count, skipped: {$ref: '#/components/schemas/Skips'}, next: *maybe_text}
    Connection:
      type: object
      properties: {
        name: *text, vhost: *text, user: *text, node: *text, state: {enum: [running, blocked]},
        type: *text, protocol: *text, auth_mechanism: *text, host: *text, port: *count,
        peer_host: *text, peer_port: *count, ssl: *flag, ssl_protocol: *maybe_text,
        ssl_cipher: *maybe_text, peer_cert_subject: *maybe_text, peer_cert_issuer: *maybe_text,
        channels: *count, channel_max: *count, frame_max: *count, timeout: *count,
        client_properties: *table, user_provided_name: *text, connected_at: *count,
        recv_oct: *count, recv_oct_details: *rate, send_oct: *count, send_oct_details: *rate}
    Peer:
      type: object
      properties: {
        name: *text, peer_host: *text, peer_port: *count, number: *count, connection_name: *text,
        user: *text, node: *text}
    Channel:
      type: object
      properties: {
        name: *text, number: *count, vhost: *text, user: *text, node: *text, state: *text,
        confirm: *flag, transactional: *flag, prefetch_count: *count, global_prefetch_count: *count,
        consumer_count: *count, messages_unacknowledged: *count, messages_unconfirmed: *count,
        messages_uncommitted: *count, acks_uncommitted: *count,
        connection_details: {$ref: '#/components/schemas/Peer'},
        message_stats: {$ref: '#/components/schemas/MessageStats'},
        consumer_details: {type: array, items: {$ref: '#/components/schemas/Consumer'}}}
    Consumer:
      type: object
      properties: {
        consumer_tag: *text, ack_required: *flag, exclusive: *flag, prefetch_count: *count,
        active: *flag, consumer_timeout: *count, arguments: *table,
        activity_status: {enum: [up, single_active, waiting]},
        queue: {type: object, properties: {name: *text, vhost: *text}},
        channel_details: {$ref: '#/components/schemas/Peer'}}
    Policy:
      type: object
      description: A PUT needs `pattern` and `definition`
      properties: {
        vhost: *text, name: *text, pattern: *text, definition: *table, priority: *integer,
        apply-to: {enum: [all, queues, classic_queues, quorum_queues, streams, exchanges]}}
    Limit:
      type: object
      properties: {
        vhost: *text, user: *text, value: {type: object, additionalProperties: *integer}}
    LimitValue:
      type: object
      required: [value]
      properties: {value: *integer}
    Parameter:
      type: object
      description: A PUT needs `value`
      properties: {component: *text, vhost: *text, name: *text, value: {}}
    Definitions:
      type: object
      properties: {
        rabbit_version: *text, rabbitmq_version: *text, product_name: *text, product_version: *text,
        original_cluster_name: *text, original_vhost_name: *text, explanation: *text,
        rabbitmq_definition_format: {enum: [cluster, single_virtual_host]},
        users: {type: array, items: {$ref: '#/components/schemas/User'}},
        vhosts: {type: array, items: {$ref: '#/components/schemas/Vhost'}},
        permissions: {type: array, items: {$ref: '#/components/schemas/Permission'}},
        topic_permissions: {type: array, items: {$ref: '#/components/schemas/TopicPermission'}},
        parameters: {type: array, items: {$ref: '#/components/schemas/Parameter'}},
        global_parameters: {type: array, items: {$ref: '#/components/schemas/Parameter'}},
        policies: {type: array, items: {$ref: '#/components/schemas/Policy'}},
        queues: {type: array, items: {$ref: '#/components/schemas/Queue'}},
        exchanges: {type: array, items: {$ref: '#/components/schemas/Exchange'}},
        bindings: {type: array, items: {$ref: '#/components/schemas/Binding'}}}
    Skipped:
      type: object
      properties: {skipped: *texts}

  parameters:
    node: &node {name: node, in: path, required: true, schema: *text}
    password: &password {name: password, in: path, required: true, schema: *text}
    user: &user {name: user, in: path, required: true, schema: *text}
    vhost: &vhost {name: vhost, in: path, required: true, schema: *text}
    exchange: &exchange {name: exchange, in: path, required: true,
      schema: *text, description: amq.default is the default exchange}
    queue: &queue {name: queue, in: path, required: true, schema: *text}
    end: &end {name: end, in: path, required: true, schema: {enum: [source, destination]}}
    source: &source {name: source, in: path, required: true, schema: *text}
    type: &type {name: type, in: path, required: true, schema: {enum: [q, e]}}
    destination: &destination {name: destination, in: path, required: true, schema: *text}
    properties_key: &properties_key {name: properties_key, in: path, required: true, schema: *text}
    connection: &connection {name: connection, in: path, required: true, schema: *text}
    channel: &channel {name: channel, in: path, required: true, schema: *text}
    name: &name {name: name, in: path, required: true, schema: *text}
    limit: &limit {name: limit, in: path, required: true,
      schema: {enum: [max-connections, max-queues, max-channels]}}
    component: &component {name: component, in: path, required: true,
      schema: {enum: [operator_policy, vhost-limits]}}
    within: &within {name: within, in: path, required: true, schema: *count}
    unit: &unit {name: unit, in: path, required: true,
      schema: {enum: [days, weeks, months, years]}}
    port: &port {name: port, in: path, required: true, schema: *count}
    protocols: &protocols {name: protocols, in: path, required: true,
      schema: *text, description: With commas between}
    disable_stats: &disable_stats {name: disable_stats, in: query, schema: *flag}
    enable_queue_totals: &enable_queue_totals {name: enable_queue_totals, in: query, schema: *flag}
    if-empty: &if-empty {name: if-empty, in: query, schema: *flag}
    if-unused: &if-unused {name: if-unused, in: query, schema: *flag}
    reason: &reason {name: X-Reason, in: header, schema: *text, description: Told to the client}
    columns: &columns {name: columns, in: query, schema: *text, description: 'name,queue.vhost'}
    listing: &listing
      name: listing
      in: query
      explode: true
      schema:
        type: object
        properties: {
          page: {type: integer, minimum: 1},
          page_size: {type: integer, minimum: 1, maximum: 500, default: 100},
          name: *text, use_regex: *flag, sort: *text, sort_reverse: *flag}
    browsing: &browsing
      name: browsing
      in: query
      explode: true
      schema:
        type: object
        description: At most one of `after`, `offset` and `timestamp`; the last two are for streams
        properties: {
          limit: {type: integer, minimum: 1, maximum: 1000, default: 50}, after: *text,
          offset: *offset, timestamp: *timestamp,
          state: *message_state, encoding: {enum: [auto, base64], default: auto},
          filter: {type: array, items: *text, maxItems: 32, description: Each is HEADER=VALUE},
          truncate: {type: integer, minimum: 0, default: 50000}}
    families: &families
      name: families
      in: query
      explode: true
      schema: {type: object, properties: {family: *texts, vhost: *texts}}

  requestBodies:
    Name: &NameBody
      content: {application/json: {schema: {$ref: '#/components/schemas/Name'}}}
    UserNames: &UserNamesBody
      content: {application/json: {schema: {$ref: '#/components/schemas/UserNames'}}}
    User: &UserBody
      content: {application/json: {schema: {$ref: '#/components/schemas/User'}}}
    VhostSettings: &VhostSettingsBody
      content: {application/json: {schema: {$ref: '#/components/schemas/VhostSettings'}}}
    Permission: &PermissionBody
      content: {application/json: {schema: {$ref: '#/components/schemas/Permission'}}}
    TopicPermission: &TopicPermissionBody
      content: {application/json: {schema: {$ref: '#/components/schemas/TopicPermission'}}}
    QueueSettings: &QueueSettingsBody
      content: {application/json: {schema: {$ref: '#/components/schemas/QueueSettings'}}}
    Get: &GetBody
      content: {application/json: {schema: {$ref: '#/components/schemas/Get'}}}
    MessageIds: &MessageIdsBody
      content: {application/json: {schema: {$ref: '#/components/schemas/MessageIds'}}}
    Redrive: &RedriveBody
      content: {application/json: {schema: {$ref: '#/components/schemas/Redrive'}}}
    CursorStart: &CursorStartBody
      content: {application/json: {schema: {$ref: '#/components/schemas/CursorStart'}}}
    ExchangeSettings: &ExchangeSettingsBody
      content: {application/json: {schema: {$ref: '#/components/schemas/ExchangeSettings'}}}
    Publish: &PublishBody
      content: {application/json: {schema: {$ref: '#/components/schemas/Publish'}}}
    BackupSettings: &BackupSettingsBody
      content: {application/json: {schema: {$ref: '#/components/schemas/BackupSettings'}}}
    Probe: &ProbeBody
      content: {application/json: {schema: {$ref: '#/components/schemas/Probe'}}}
    BindingSettings: &BindingSettingsBody
      content: {application/json: {schema: {$ref: '#/components/schemas/BindingSettings'}}}
    Policy: &PolicyBody
      content: {application/json: {schema: {$ref: '#/components/schemas/Policy'}}}
    LimitValue: &LimitValueBody
      content: {application/json: {schema: {$ref: '#/components/schemas/LimitValue'}}}
    Parameter: &ParameterBody
      content: {application/json: {schema: {$ref: '#/components/schemas/Parameter'}}}
    Definitions: &DefinitionsBody
      content:
        application/json: {schema: {$ref: '#/components/schemas/Definitions'}}
        multipart/form-data: {schema: {type: object, properties: {file: *text}}}

  responses:
    Refusal: &refusal
      description: A refusal. It has no body if the request had no login.
      content: {application/json: {schema: {$ref: '#/components/schemas/Refusal'}}}
    Health: &verdict
      description: The check's verdict
      content: {application/json: {schema: {$ref: '#/components/schemas/Health'}}}

x-responses:
  done: &done {'204': {description: Done}, default: *refusal}
  put: &put {'201': {description: Created}, '204': {description: It existed}, default: *refusal}
  health: &health {'200': *verdict, '503': *verdict, default: *refusal}
  bound: &bound
    '201': {description: Bound, headers: {Location: {schema: *text}}}
    default: *refusal
  imported: &imported
    '200':
      description: Imported, but for the parts named
      content: {application/json: {schema: {$ref: '#/components/schemas/Skipped'}}}
    '204': {description: Imported whole}
    default: *refusal
  Overview: &Overview {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Overview'}}}}}
  Version: &Version {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Version'}}}}}
  Name: &Name {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Name'}}}}}
  Nodes: &Nodes {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Listing',
                                items: {$ref: '#/components/schemas/Node'}}}}}}
  Node: &Node {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Node'}}}}}
  Cluster: &Cluster {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Cluster'}}}}}
  Memory: &Memory {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Memory'}}}}}
  Nothing: &Nothing {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Nothing'}}}}}
  Whoami: &Whoami {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Whoami'}}}}}
  Session: &Session {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Session'}}}}}
  Hash: &Hash {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Hash'}}}}}
  Users: &Users {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Listing',
                                items: {$ref: '#/components/schemas/User'}}}}}}
  User: &User {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/User'}}}}}
  Vhosts: &Vhosts {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Listing',
                                items: {$ref: '#/components/schemas/Vhost'}}}}}}
  Vhost: &Vhost {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Vhost'}}}}}
  Permissions: &Permissions {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Listing',
                                items: {$ref: '#/components/schemas/Permission'}}}}}}
  Permission: &Permission {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Permission'}}}}}
  TopicPermissions: &TopicPermissions {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Listing',
                                items: {$ref: '#/components/schemas/TopicPermission'}}}}}}
  Queues: &Queues {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Listing',
                                items: {$ref: '#/components/schemas/Queue'}}}}}}
  Queue: &Queue {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Queue'}}}}}
  Bindings: &Bindings {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Listing',
                                items: {$ref: '#/components/schemas/Binding'}}}}}}
  Messages: &Messages {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Messages'}}}}}
  MessagePage: &MessagePage {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/MessagePage'}}}}}
  Deleted: &Deleted {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Deleted'}}}}}
  Moved: &Moved {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Moved'}}}}}
  Cursors: &Cursors {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Listing',
                                items: {$ref: '#/components/schemas/Cursor'}}}}}}
  Cursor: &Cursor {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Cursor'}}}}}
  Exchanges: &Exchanges {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Listing',
                                items: {$ref: '#/components/schemas/Exchange'}}}}}}
  Exchange: &Exchange {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Exchange'}}}}}
  Routed: &Routed {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Routed'}}}}}
  Backup: &Backup {default: *refusal, '201': {description: Taken, content: {
    application/json: {schema: {$ref: '#/components/schemas/Backup'}}}}}
  Route: &Route {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Route'}}}}}
  Binding: &Binding {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Binding'}}}}}
  Connections: &Connections {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Listing',
                                items: {$ref: '#/components/schemas/Connection'}}}}}}
  Connection: &Connection {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Connection'}}}}}
  Channels: &Channels {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Listing',
                                items: {$ref: '#/components/schemas/Channel'}}}}}}
  Channel: &Channel {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Channel'}}}}}
  Consumers: &Consumers {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Listing',
                                items: {$ref: '#/components/schemas/Consumer'}}}}}}
  Policies: &Policies {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Listing',
                                items: {$ref: '#/components/schemas/Policy'}}}}}}
  Policy: &Policy {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Policy'}}}}}
  Limits: &Limits {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Listing',
                                items: {$ref: '#/components/schemas/Limit'}}}}}}
  Parameters: &Parameters {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Listing',
                                items: {$ref: '#/components/schemas/Parameter'}}}}}}
  Parameter: &Parameter {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Parameter'}}}}}
  Definitions: &Definitions {default: *refusal, '200': {description: OK, content: {
    application/json: {schema: {$ref: '#/components/schemas/Definitions'}}}}}
  Metrics: &Metrics {default: *refusal, '200': {description: OK, content: {text/plain: {}}}}

paths:
  # The node
  /api/overview:
    get: {summary: "Versions, listeners, alarms and totals", x-role: management,
          parameters: [*columns], responses: *Overview}
  /api/version:
    get: {summary: The RabbitMQ release whose API this follows, x-role: management,
          responses: *Version}
  /api/cluster-name:
    get: {summary: The broker's name, x-role: management, parameters: [*columns], responses: *Name}
    put: {summary: Rename the broker, x-role: administrator, requestBody: *NameBody,
          responses: *done}
  /api/cluster:
    get: {summary: "Members, roles and lag; 404 on a single node", x-role: monitoring,
          parameters: [*columns], responses: *Cluster}
  /api/nodes:
    get: {summary: "The node, or each member of its cluster", x-role: monitoring,
          parameters: [*listing, *columns], responses: *Nodes}
  /api/nodes/{node}:
    parameters: [*node]
    get: {summary: "Memory, disk and files", x-role: monitoring, parameters: [*columns],
          responses: *Node}
  /api/nodes/{node}/memory:
    parameters: [*node]
    get: {summary: Resident memory by use, x-role: monitoring, parameters: [*columns],
          responses: *Memory}
  /api/feature-flags:
    get: {summary: Always empty, x-role: management, responses: *Nothing}
  /api/deprecated-features:
    get: {summary: Always empty, x-role: management, responses: *Nothing}
  /api/deprecated-features/used:
    get: {summary: Always empty, x-role: management, responses: *Nothing}
  /api/extensions:
    get: {summary: Always empty, x-role: management, responses: *Nothing}

  # Logins, users and virtual hosts
  /api/whoami:
    get: {summary: The caller, x-role: management, parameters: [*columns], responses: *Whoami}
  /api/session:
    post: {summary: Trade a password for a token, x-role: management, responses: *Session}
    delete: {summary: Revoke the token that this request carries, x-role: management,
             responses: *done}
  /api/auth/hash_password/{password}:
    parameters: [*password]
    get: {summary: Hash a password, x-role: administrator, responses: *Hash}
  /api/users:
    get: {summary: All users, x-role: administrator, parameters: [*listing, *columns],
          responses: *Users}
  /api/users/without-permissions:
    get: {summary: Users who have no virtual host, x-role: administrator,
          parameters: [*listing, *columns], responses: *Users}
  /api/users/bulk-delete:
    post: {summary: Delete those of these users that exist, x-role: administrator,
           requestBody: *UserNamesBody, responses: *done}
  /api/users/{user}:
    parameters: [*user]
    get: {summary: One user, x-role: administrator, parameters: [*columns], responses: *User}
    put: {summary: Create or replace a user, x-role: administrator, requestBody: *UserBody,
          responses: *put}
    delete: {summary: "Delete a user, and close their connections", x-role: administrator,
             responses: *done}
  /api/vhosts:
    get: {summary: Virtual hosts, x-role: management,
          parameters: [*listing, *columns, *disable_stats], responses: *Vhosts}
  /api/vhosts/{vhost}:
    parameters: [*vhost]
    get: {summary: One virtual host, x-role: administrator, parameters: [*columns],
          responses: *Vhost}
    put: {summary: Create or change a virtual host, x-role: administrator,
          requestBody: *VhostSettingsBody, responses: *put}
    delete: {summary: Delete a virtual host and all in it, x-role: administrator, responses: *done}

  # Permissions
  /api/permissions:
    get: {summary: All permissions, x-role: administrator, parameters: [*listing, *columns],
          responses: *Permissions}
  /api/vhosts/{vhost}/permissions:
    parameters: [*vhost]
    get: {summary: Those in a virtual host, x-role: administrator, parameters: [*listing, *columns],
          responses: *Permissions}
  /api/users/{user}/permissions:
    parameters: [*user]
    get: {summary: Those of a user, x-role: administrator, parameters: [*listing, *columns],
          responses: *Permissions}
  /api/permissions/{vhost}/{user}:
    parameters: [*vhost, *user]
    get: {summary: One user's patterns, x-role: administrator, parameters: [*columns],
          responses: *Permission}
    put: {summary: Set them, x-role: administrator, requestBody: *PermissionBody, responses: *put}
    delete: {summary: Remove them, x-role: administrator, responses: *done}
  /api/topic-permissions:
    get: {summary: All topic permissions, x-role: administrator, parameters: [*listing, *columns],
          responses: *TopicPermissions}
  /api/vhosts/{vhost}/topic-permissions:
    parameters: [*vhost]
    get: {summary: Those in a virtual host, x-role: administrator, parameters: [*listing, *columns],
          responses: *TopicPermissions}
  /api/users/{user}/topic-permissions:
    parameters: [*user]
    get: {summary: Those of a user, x-role: administrator, parameters: [*listing, *columns],
          responses: *TopicPermissions}
  /api/topic-permissions/{vhost}/{user}:
    parameters: [*vhost, *user]
    get: {summary: One user's; 404 if there are none, x-role: administrator,
          parameters: [*listing, *columns], responses: *TopicPermissions}
    put: {summary: Set them for one exchange, x-role: administrator,
          requestBody: *TopicPermissionBody, responses: *put}
    delete: {summary: Remove them for all exchanges, x-role: administrator, responses: *done}
  /api/topic-permissions/{vhost}/{user}/{exchange}:
    parameters: [*vhost, *user, *exchange]
    delete: {summary: Remove them for one exchange, x-role: administrator, responses: *done}

  # Queues
  /api/queues:
    get: {summary: All queues, x-role: management,
          parameters: [*listing, *columns, *disable_stats, *enable_queue_totals],
          responses: *Queues}
  /api/queues/detailed:
    get: {summary: The same, x-role: management,
          parameters: [*listing, *columns, *disable_stats, *enable_queue_totals],
          responses: *Queues}
  /api/queues/{vhost}:
    parameters: [*vhost]
    get: {summary: Those in a virtual host, x-role: management,
          parameters: [*listing, *columns, *disable_stats, *enable_queue_totals],
          responses: *Queues}
  /api/queues/{vhost}/{queue}:
    parameters: [*vhost, *queue]
    get: {summary: "One queue, with its consumers", x-role: management,
          parameters: [*columns, *disable_stats, *enable_queue_totals], responses: *Queue}
    put: {summary: Declare a queue, x-role: management, requestBody: *QueueSettingsBody,
          responses: *put}
    delete: {summary: Delete a queue, x-role: management, parameters: [*if-empty, *if-unused],
             responses: *done}
  /api/queues/{vhost}/{queue}/contents:
    parameters: [*vhost, *queue]
    delete: {summary: Purge the ready messages, x-role: management, responses: *done}
  /api/queues/{vhost}/{queue}/bindings:
    parameters: [*vhost, *queue]
    get: {summary: "Bindings to a queue, the implicit one first", x-role: management,
          parameters: [*listing, *columns], responses: *Bindings}
  /api/queues/{vhost}/{queue}/get:
    parameters: [*vhost, *queue]
    post: {summary: "Take messages, or look at them", x-role: management, requestBody: *GetBody,
           responses: *Messages}
  /api/queues/{vhost}/{queue}/messages:
    parameters: [*vhost, *queue]
    get: {summary: A page of messages; nothing changes, x-role: management,
          parameters: [*browsing], responses: *MessagePage}
  /api/queues/{vhost}/{queue}/messages/delete:
    parameters: [*vhost, *queue]
    post: {summary: Delete chosen messages, x-role: management, requestBody: *MessageIdsBody,
           responses: *Deleted}
  /api/queues/{vhost}/{queue}/redrive:
    parameters: [*vhost, *queue]
    post: {summary: Move dead letters back to their queues, x-role: management,
           requestBody: *RedriveBody, responses: *Moved}
  /api/queues/{vhost}/{queue}/cursors:
    parameters: [*vhost, *queue]
    get: {summary: A stream's named cursors, x-role: management, parameters: [*listing, *columns],
          responses: *Cursors}
  /api/queues/{vhost}/{queue}/cursors/{name}:
    parameters: [*vhost, *queue, *name]
    get: {summary: One cursor, x-role: management, parameters: [*columns], responses: *Cursor}
    put: {summary: "Make a cursor, or reset it", x-role: management,
          requestBody: *CursorStartBody, responses: *put}
    delete: {summary: Delete a cursor that has no consumers, x-role: management, responses: *done}

  # Exchanges and bindings
  /api/exchanges:
    get: {summary: All exchanges, x-role: management, parameters: [*listing, *columns],
          responses: *Exchanges}
  /api/exchanges/{vhost}:
    parameters: [*vhost]
    get: {summary: Those in a virtual host, x-role: management, parameters: [*listing, *columns],
          responses: *Exchanges}
  /api/exchanges/{vhost}/{exchange}:
    parameters: [*vhost, *exchange]
    get: {summary: One exchange, x-role: management, parameters: [*columns], responses: *Exchange}
    put: {summary: Declare an exchange, x-role: management, requestBody: *ExchangeSettingsBody,
          responses: *put}
    delete: {summary: Delete an exchange, x-role: management, parameters: [*if-unused],
             responses: *done}
  /api/exchanges/{vhost}/{exchange}/bindings/{end}:
    parameters: [*vhost, *exchange, *end]
    get: {summary: Bindings from or to an exchange, x-role: management,
          parameters: [*listing, *columns], responses: *Bindings}
  /api/exchanges/{vhost}/{exchange}/publish:
    parameters: [*vhost, *exchange]
    post: {summary: "Publish, and wait for the confirm", x-role: management,
           requestBody: *PublishBody, responses: *Routed}
  /api/exchanges/{vhost}/{exchange}/route:
    parameters: [*vhost, *exchange]
    post: {summary: Where a message would go; nothing is published, x-role: management,
           requestBody: *ProbeBody, responses: *Route}
  /api/bindings:
    get: {summary: All bindings, x-role: management, parameters: [*listing, *columns],
          responses: *Bindings}
  /api/bindings/{vhost}:
    parameters: [*vhost]
    get: {summary: Those in a virtual host, x-role: management, parameters: [*listing, *columns],
          responses: *Bindings}
  /api/bindings/{vhost}/e/{source}/{type}/{destination}:
    parameters: [*vhost, *source, *type, *destination]
    get: {summary: Those between two ends, x-role: management, parameters: [*listing, *columns],
          responses: *Bindings}
    post: {summary: Bind, x-role: management, requestBody: *BindingSettingsBody, responses: *bound}
  /api/bindings/{vhost}/e/{source}/{type}/{destination}/{properties_key}:
    parameters: [*vhost, *source, *type, *destination, *properties_key]
    get: {summary: One binding, x-role: management, parameters: [*columns], responses: *Binding}
    delete: {summary: Unbind, x-role: management, responses: *done}

  # Clients
  /api/connections:
    get: {summary: Connections, x-role: management, parameters: [*listing, *columns],
          responses: *Connections}
  /api/vhosts/{vhost}/connections:
    parameters: [*vhost]
    get: {summary: Those to a virtual host, x-role: management, parameters: [*listing, *columns],
          responses: *Connections}
  /api/connections/username/{user}:
    parameters: [*user]
    get: {summary: Those of a user, x-role: management, parameters: [*listing, *columns],
          responses: *Connections}
    delete: {summary: Close them, x-role: management, parameters: [*reason], responses: *done}
  /api/connections/{connection}:
    parameters: [*connection]
    get: {summary: One connection, x-role: management, parameters: [*columns],
          responses: *Connection}
    delete: {summary: Close it, x-role: management, parameters: [*reason], responses: *done}
  /api/connections/{connection}/channels:
    parameters: [*connection]
    get: {summary: Its channels, x-role: management, parameters: [*listing, *columns],
          responses: *Channels}
  /api/channels:
    get: {summary: Channels, x-role: management, parameters: [*listing, *columns],
          responses: *Channels}
  /api/vhosts/{vhost}/channels:
    parameters: [*vhost]
    get: {summary: Those in a virtual host, x-role: management, parameters: [*listing, *columns],
          responses: *Channels}
  /api/channels/{channel}:
    parameters: [*channel]
    get: {summary: "One channel, with its consumers", x-role: management, parameters: [*columns],
          responses: *Channel}
  /api/consumers:
    get: {summary: Consumers, x-role: management, parameters: [*listing, *columns],
          responses: *Consumers}
  /api/consumers/{vhost}:
    parameters: [*vhost]
    get: {summary: Those in a virtual host, x-role: management, parameters: [*listing, *columns],
          responses: *Consumers}

  # Policies, limits and parameters
  /api/policies:
    get: {summary: All policies, x-role: management, parameters: [*listing, *columns],
          responses: *Policies}
  /api/policies/{vhost}:
    parameters: [*vhost]
    get: {summary: Those in a virtual host, x-role: management, parameters: [*listing, *columns],
          responses: *Policies}
  /api/policies/{vhost}/{name}:
    parameters: [*vhost, *name]
    get: {summary: One policy, x-role: management, parameters: [*columns], responses: *Policy}
    put: {summary: Set a policy, x-role: policymaker, requestBody: *PolicyBody, responses: *put}
    delete: {summary: Remove a policy, x-role: policymaker, responses: *done}
  /api/operator-policies:
    get: {summary: All operator policies, x-role: management, parameters: [*listing, *columns],
          responses: *Policies}
  /api/operator-policies/{vhost}:
    parameters: [*vhost]
    get: {summary: Those in a virtual host, x-role: management, parameters: [*listing, *columns],
          responses: *Policies}
  /api/operator-policies/{vhost}/{name}:
    parameters: [*vhost, *name]
    get: {summary: One operator policy, x-role: management, parameters: [*columns],
          responses: *Policy}
    put: {summary: Set an operator policy, x-role: administrator, requestBody: *PolicyBody,
          responses: *put}
    delete: {summary: Remove an operator policy, x-role: administrator, responses: *done}
  /api/vhost-limits:
    get: {summary: The limits of all virtual hosts, x-role: management,
          parameters: [*listing, *columns], responses: *Limits}
  /api/vhost-limits/{vhost}:
    parameters: [*vhost]
    get: {summary: Those of one, x-role: management, parameters: [*listing, *columns],
          responses: *Limits}
  /api/vhost-limits/{vhost}/{limit}:
    parameters: [*vhost, *limit]
    put: {summary: Set a limit, x-role: administrator, requestBody: *LimitValueBody,
          responses: *done}
    delete: {summary: Remove a limit, x-role: administrator, responses: *done}
  /api/user-limits:
    get: {summary: The limits of all users, x-role: monitoring, parameters: [*listing, *columns],
          responses: *Limits}
  /api/user-limits/{user}:
    parameters: [*user]
    get: {summary: Those of one, x-role: monitoring, parameters: [*listing, *columns],
          responses: *Limits}
  /api/user-limits/{user}/{limit}:
    parameters: [*user, *limit]
    put: {summary: Set a limit, x-role: administrator, requestBody: *LimitValueBody,
          responses: *done}
    delete: {summary: Remove a limit, x-role: administrator, responses: *done}
  /api/parameters:
    get: {summary: "Operator policies and virtual host limits, as parameters", x-role: policymaker,
          parameters: [*listing, *columns], responses: *Parameters}
  /api/parameters/{component}:
    parameters: [*component]
    get: {summary: Those of a component, x-role: policymaker, parameters: [*listing, *columns],
          responses: *Parameters}
  /api/parameters/{component}/{vhost}:
    parameters: [*component, *vhost]
    get: {summary: Those of a component in a virtual host, x-role: policymaker,
          parameters: [*listing, *columns], responses: *Parameters}
  /api/parameters/{component}/{vhost}/{name}:
    parameters: [*component, *vhost, *name]
    get: {summary: One parameter, x-role: policymaker, parameters: [*columns],
          responses: *Parameter}
    put: {summary: Set a parameter, x-role: administrator, requestBody: *ParameterBody,
          responses: *put}
    delete: {summary: Remove a parameter, x-role: administrator, responses: *done}
  /api/global-parameters:
    get: {summary: All global parameters, x-role: policymaker, parameters: [*listing, *columns],
          responses: *Parameters}
  /api/global-parameters/{name}:
    parameters: [*name]
    get: {summary: One global parameter, x-role: policymaker, parameters: [*columns],
          responses: *Parameter}
    put: {summary: Set a global parameter, x-role: policymaker, requestBody: *ParameterBody,
          responses: *put}
    delete: {summary: Remove a global parameter, x-role: policymaker, responses: *done}

  # Definitions
  /api/definitions:
    get: {summary: Export everything but messages, x-role: administrator, responses: *Definitions}
    post: {summary: "Import, all or nothing", x-role: administrator, requestBody: *DefinitionsBody,
           responses: *imported}
  /api/definitions/{vhost}:
    parameters: [*vhost]
    get: {summary: Export one virtual host, x-role: administrator, responses: *Definitions}
    post: {summary: Import into one virtual host, x-role: administrator,
           requestBody: *DefinitionsBody, responses: *imported}

  # Backups; see backup.md
  /api/backups:
    post: {summary: "Copy the data directory, messages included, into --backup-dir",
           x-role: administrator, requestBody: *BackupSettingsBody, responses: *Backup}

  # Health; see monitoring.md
  /api/aliveness-test/{vhost}:
    parameters: [*vhost]
    get: {summary: "This virtual host answers, and there is no alarm", x-role: management,
          responses: *health}
  /api/healthchecks/node:
    get: {summary: "Every virtual host answers, and there is no alarm", x-role: management,
          responses: *health}
  /api/health/checks/virtual-hosts:
    get: {summary: The same, x-role: management, responses: *health}
  /api/health/checks/is-in-service:
    get: {summary: The same, security: [], responses: *health}
  /api/health/checks/ready-to-serve-clients:
    get: {summary: "The same, and a client could connect", security: [], responses: *health}
  /api/health/checks/is-alive:
    get: {summary: "Every virtual host answers, be it during an alarm", security: [],
          responses: *health}
  /api/health/checks/alarms:
    get: {summary: There is no alarm, x-role: management, responses: *health}
  /api/health/checks/local-alarms:
    get: {summary: The same, x-role: management, responses: *health}
  /api/health/checks/below-node-connection-limit:
    get: {summary: Files have not run out, security: [], responses: *health}
  /api/health/checks/node-is-quorum-critical:
    get: {summary: A majority is in sync without this node, x-role: management, responses: *health}
  /api/health/checks/cluster-in-sync:
    get: {summary: "All members are in sync, and the leader reaches etcd", security: [],
          responses: *health}
  /api/health/checks/certificate-expiration/{within}/{unit}:
    parameters: [*within, *unit]
    get: {summary: The certificate outlasts this time, x-role: management, responses: *health}
  /api/health/checks/port-listener/{port}:
    parameters: [*port]
    get: {summary: The broker listens on this port, x-role: management, responses: *health}
  /api/health/checks/protocol-listener/{protocols}:
    parameters: [*protocols]
    get: {summary: The broker listens for each of these protocols, x-role: management,
          responses: *health}

  # Prometheus; see monitoring.md
  /metrics:
    get: {summary: "Metrics, summed over objects", x-role: monitoring, responses: *Metrics}
  /metrics/per-object:
    get: {summary: "Metrics for each queue, channel and connection", x-role: monitoring,
          responses: *Metrics}
  /metrics/detailed:
    get: {summary: Chosen families of those, x-role: monitoring, parameters: [*families],
          responses: *Metrics}
