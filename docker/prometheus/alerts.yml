# For a job named leveret that scrapes /metrics/per-object. Fit the thresholds to your queues.
groups:
  - name: leveret-queues
    rules:
      # A stream keeps its messages by design, so `unless` leaves streams out of the first three.
      - alert: QueueGrowing
        expr: >
          rabbitmq_queue_messages > 1000 and deriv(rabbitmq_queue_messages[10m]) > 0
          unless leveret_stream_next_offset
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} in {{ $labels.vhost }} has grown for ten minutes"
      - alert: OldestMessageTooOld
        expr: leveret_queue_oldest_message_age_seconds > 600 unless leveret_stream_next_offset
        labels: {severity: warning}
        annotations:
          summary: "A message has been in {{ $labels.queue }} in {{ $labels.vhost }} for ten minutes"
      - alert: NoConsumers
        expr: >
          rabbitmq_queue_messages_ready > 0 and rabbitmq_queue_consumers == 0
          unless leveret_stream_next_offset
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} in {{ $labels.vhost }} has messages and no consumer"
      - alert: CursorFallingBehind
        expr: leveret_stream_cursor_lag > 1000 and deriv(leveret_stream_cursor_lag[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            The lag of {{ $labels.cursor }} on {{ $labels.queue }} in {{ $labels.vhost }}
            has grown for ten minutes
      - alert: MessagesDropped
        expr: >
          increase(rabbitmq_global_messages_unroutable_dropped_total[5m]) > 0
          or increase(leveret_queue_dead_letters_dropped_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Messages or dead letters have reached no queue

  - name: leveret-broker
    rules:
      - alert: BrokerDown
        expr: up{job="leveret"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
      - alert: Alarm
        expr: leveret_alarms > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} takes no messages; `leveret status` says why"
      - alert: QueueUnreadable
        expr: leveret_unreadable_queues > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read a queue; its log says which"
      - alert: DiskNearlyLow
        expr: rabbitmq_disk_space_available_bytes < 4 * rabbitmq_disk_space_available_limit_bytes
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} will soon block its publishers for lack of disk"
      - alert: FilesNearlyUsedUp
        expr: rabbitmq_process_open_fds > 0.7 * rabbitmq_process_max_fds
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} will soon refuse connections"
      - alert: SlowDisk
        expr: histogram_quantile(0.99, rate(leveret_sync_duration_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One in a hundred syncs of {{ $labels.instance }} takes over 100 ms"
