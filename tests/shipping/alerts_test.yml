# For `promtool test rules`. Each queue is named for its fault, and `busy` has none.
rule_files: [../../docker/prometheus/alerts.yml, ../../docker/prometheus/cluster_alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'rabbitmq_queue_messages{vhost="/",queue="growing"}', values: 1000+100x30}
      - {series: 'rabbitmq_queue_messages{vhost="/",queue="busy"}', values: 9000-100x30}
      - {series: 'rabbitmq_queue_messages_ready{vhost="/",queue="busy"}', values: 9000-100x30}
      - {series: 'rabbitmq_queue_consumers{vhost="/",queue="busy"}', values: 2x30}
      - {series: 'rabbitmq_queue_messages_ready{vhost="/",queue="forsaken"}', values: 1x30}
      - {series: 'rabbitmq_queue_consumers{vhost="/",queue="forsaken"}', values: 0x30}
      - {series: 'leveret_queue_oldest_message_age_seconds{vhost="/",queue="busy"}', values: 20x30}
      - {series: 'leveret_queue_oldest_message_age_seconds{vhost="/",queue="stuck"}', values: 0+60x30}
      - {series: 'leveret_alarms{instance="mq"}', values: 0x10 1x20}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 4m
      - expr: count by (alertname, queue) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="QueueGrowing",queue="growing"}', value: 1}
          - {labels: '{alertname="NoConsumers",queue="forsaken"}', value: 1}
          - {labels: '{alertname="OldestMessageTooOld",queue="stuck"}', value: 1}
          - {labels: '{alertname="Alarm"}', value: 1}

  # As a queue, `log` would have all three faults. Its namesake in another virtual host is a queue.
  - interval: 1m
    input_series:
      - {series: 'leveret_stream_next_offset{vhost="/",queue="log"}', values: 9000+100x30}
      - {series: 'rabbitmq_queue_messages{vhost="/",queue="log"}', values: 9000+100x30}
      - {series: 'rabbitmq_queue_messages_ready{vhost="/",queue="log"}', values: 9000+100x30}
      - {series: 'rabbitmq_queue_consumers{vhost="/",queue="log"}', values: 0x30}
      - {series: 'leveret_queue_oldest_message_age_seconds{vhost="/",queue="log"}', values: 900+60x30}
      - {series: 'leveret_queue_oldest_message_age_seconds{vhost="b",queue="log"}', values: 900+60x30}
      - {series: 'leveret_stream_cursor_lag{vhost="/",queue="log",cursor="slow"}', values: 2000+100x30}
      - {series: 'leveret_stream_cursor_lag{vhost="/",queue="log",cursor="replaying"}', values: 9000-100x30}
      - {series: 'leveret_stream_cursor_lag{vhost="/",queue="log",cursor="steady"}', values: 2000x30}
      - {series: 'leveret_stream_cursor_lag{vhost="/",queue="log",cursor="near"}', values: 0+10x30}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing",vhost="/"}
        eval_time: 9m
      - expr: count by (alertname, vhost, cursor) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="CursorFallingBehind",vhost="/",cursor="slow"}', value: 1}
          - {labels: '{alertname="OldestMessageTooOld",vhost="b"}', value: 1}
    alert_rule_test:
      - alertname: CursorFallingBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, vhost: /, queue: log, cursor: slow}
            exp_annotations: {summary: The lag of slow on log in / has grown for ten minutes}

  # Each job is a cluster, named for its fault. `restarted` lacks a member for only two minutes.
  - interval: 1m
    input_series:
      - {series: 'leveret_cluster_size{job="restarted",instance="a"}', values: 3x20}
      - {series: 'leveret_cluster_members_available{job="restarted",instance="a"}', values: 3x7 2 2 2 3x9}
      - {series: 'leveret_cluster_etcd_reachable{job="restarted",instance="a"}', values: 1x9 0 1x9}
      - {series: 'leveret_cluster_size{job="short",instance="a"}', values: 3x20}
      - {series: 'leveret_cluster_size{job="short",instance="b"}', values: 3x20}
      - {series: 'leveret_cluster_members_available{job="short",instance="a"}', values: 2x20}
      - {series: 'leveret_cluster_size{job="minority",instance="a"}', values: 5x20}
      - {series: 'leveret_cluster_members_available{job="minority",instance="a"}', values: 5x7 2x12}
      - {series: 'leveret_cluster_size{job="leaderless",instance="a"}', values: 3x20}
      - {series: 'leveret_cluster_etcd_reachable{job="leaderless",instance="a"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="MembersNotInSync",job="short"}', value: 1}
          - {labels: '{alertname="NoMajority",job="minority"}', value: 1}
          - {labels: '{alertname="NoMajority",job="leaderless"}', value: 1}
          - {labels: '{alertname="EtcdUnreachable",job="leaderless"}', value: 1}
