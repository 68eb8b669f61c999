# For one job per cluster, which scrapes each member's --metrics-port. A single node fires none.
groups:
  - name: leveret-cluster
    rules:
      - alert: MembersNotInSync
        expr: leveret_cluster_members_available < leveret_cluster_size
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Only {{ $value }} members of {{ $labels.job }} are in sync; see `leveret status`"
      # Only a leader counts the members, so this also fires while there is none.
      - alert: NoMajority
        expr: >
          count by (job) (leveret_cluster_size)
          unless on (job) leveret_cluster_members_available > leveret_cluster_size / 2
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has no leader with a majority, and confirms nothing"
      - alert: EtcdUnreachable
        expr: leveret_cluster_etcd_reachable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach etcd, which a failover needs"
