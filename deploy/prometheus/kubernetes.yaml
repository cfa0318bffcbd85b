# For a Prometheus in the cluster that does not already follow the annotation prometheus.io/scrape.
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: scolionode
    kubernetes_sd_configs:
      - role: pod
        selectors: [{role: pod, label: app.kubernetes.io/name=scolionode}]
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: monitoring, action: keep}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: instance}
