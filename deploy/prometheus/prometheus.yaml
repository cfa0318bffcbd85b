rule_files: [alerts.yaml]
scrape_configs:
  - job_name: scolionode
    static_configs:
      - targets: ["127.0.0.1:9464"]
