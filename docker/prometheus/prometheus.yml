global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml, cluster_alerts.yml]

scrape_configs:
  - job_name: leveret
    # The alerts name their queues.
    metrics_path: /metrics/per-object
    static_configs:
      - targets: [broker:15692]
