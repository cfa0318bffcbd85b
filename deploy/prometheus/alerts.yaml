# Nodes that share a database all report its gauges. `max by` keeps each alert to one, so give separate nodes separate jobs.
groups:
  - name: scolionode
    rules:
      # A node is known by its metrics, because a Prometheus that follows a pod's annotations names the job as it likes.
      - record: scolionode:up
        expr: up{job="scolionode"} or (up and on (job, instance) last_over_time(scolionode_ready[1d]))

      - record: scolionode:nodes
        expr: count(scolionode:up)

      # A pod that is gone is no longer a target, so it has no `up` to be 0.
      - alert: ScolionodeDown
        expr: scolionode:up == 0 or absent(scolionode:up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The node {{ $labels.instance }} does not answer."

      # A pod that briefly overlaps the one that it replaces does not count. After scaling down, this ends within a day.
      - alert: ScolionodeReplicaGone
        expr: scolionode:nodes < max_over_time(min_over_time(scolionode:nodes[15m])[1d:5m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "There are fewer nodes than earlier today."

      - alert: ScolionodeNotReady
        expr: scolionode_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The node {{ $labels.instance }} cannot take films. Its /readyz says why."

      - alert: ScolionodeFilmsWaiting
        expr: max by (job) (scolionode_queue_age_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A film has waited over 10 minutes to be measured."

      - alert: ScolionodeResultsWaiting
        expr: max by (job, destination) (scolionode_backlog_age_seconds) > 900
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Results for {{ $labels.destination }} have waited over 15 minutes."

      - alert: ScolionodeResultsRejected
        expr: max by (job, destination) (scolionode_rejected_results) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.destination }} has rejected results. Cure the cause, then press Retry."

      - alert: ScolionodeAuditWaiting
        expr: min by (job) (scolionode_syslog_lines) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Audit lines have not reached the syslog server for 15 minutes. The log says why."

      - alert: ScolionodeDiskLow
        expr: scolionode_disk_free_bytes < 5 * 1024 ^ 3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The spool's disk has under 5 GiB free."

      - alert: ScolionodeFilmsFailing
        expr: increase(scolionode_films_total{status="failed"}[1h]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "Three or more films could not be read in the last hour."

      - alert: ScolionodeWorkerCrashing
        expr: increase(scolionode_worker_restarts_total[1h]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "The worker crashed or hung three or more times in the last hour."

      - alert: ScolionodeSenderRejected
        expr: sum without (cause) (increase(scolionode_associations_rejected_total[1h])) >= 5
        labels: {severity: warning}
        annotations:
          summary: "A sender keeps being turned away. The log has its address and the cause."

      # Set the share a little above what your other units show.
      - alert: ScolionodeUnitDoubtful
        expr: |
          sum by (unit) (increase(scolionode_unit_films_total{outcome!="clean"}[7d]))
            / sum by (unit) (increase(scolionode_unit_films_total[7d])) > 0.5
          and sum by (unit) (increase(scolionode_unit_films_total[7d])) >= 20
        labels: {severity: warning}
        annotations:
          summary: "Most of this week's films from {{ $labels.unit }} had a warning or were not measured."

      # A week, so that a holiday weekend stays quiet.
      - alert: ScolionodeIdle
        expr: sum by (job) (increase(scolionode_films_total[7d])) == 0 and sum by (job) (scolionode:up offset 7d)
        labels: {severity: warning}
        annotations:
          summary: "No film has arrived for a week. Check the PACS's routing rule."

      - record: scolionode:reviewed_studies
        expr: max by (job, unit, months_ago, verdict) (scolionode_reviewed_studies)

      # This month and the last against the ten before, for each X-ray unit with 20 reviews in both periods.
      - alert: ScolionodeQualityDrifting
        expr: |
          sum by (unit) (scolionode:reviewed_studies{months_ago!~"0|1", verdict="approved"})
            / (sum by (unit) (scolionode:reviewed_studies{months_ago!~"0|1"}) >= 20)
          - sum by (unit) (scolionode:reviewed_studies{months_ago=~"0|1", verdict="approved"})
            / (sum by (unit) (scolionode:reviewed_studies{months_ago=~"0|1"}) >= 20)
          > 0.2
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Reviewers correct or reject many more studies from {{ $labels.unit }} than they used to."

      - alert: ScolionodeResultsMisfiled
        expr: max by (job) (scolionode_misfiled_studies) > 0
        labels: {severity: critical}
        annotations:
          summary: "A study's results are misfiled, rest on a withdrawn fact, or could not be made. See the status page."
