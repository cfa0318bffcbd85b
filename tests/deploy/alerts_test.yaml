rule_files: [../../deploy/prometheus/alerts.yaml]
evaluation_interval: 5m
tests:
  - name: a new unit that the model handles badly stands out from a good and a little-used one
    interval: 5m
    input_series:
      - {series: 'scolionode_unit_films_total{unit="OLD",outcome="clean"}', values: 0+9x24}
      - {series: 'scolionode_unit_films_total{unit="OLD",outcome="warned"}', values: 0+1x24}
      - {series: 'scolionode_unit_films_total{unit="NEW",outcome="clean"}', values: 0+1x24}
      - {series: 'scolionode_unit_films_total{unit="NEW",outcome="warned"}', values: 0+1x24}
      - {series: 'scolionode_unit_films_total{unit="NEW",outcome="refused"}', values: 0+1x24}
      - {series: 'scolionode_unit_films_total{unit="RARE",outcome="refused"}', values: 0+0x20 1 2 3 3}
    alert_rule_test:
      - eval_time: 2h
        alertname: ScolionodeUnitDoubtful
        exp_alerts:
          - exp_labels: {severity: warning, unit: NEW}
            exp_annotations: {summary: Most of this week's films from NEW had a warning or were not measured.}

  - name: a long outage of one destination alerts once for all nodes, and a short one does not
    interval: 5m
    input_series:
      - {series: 'scolionode_backlog_age_seconds{destination="PACS",instance="a"}', values: 0+300x6}
      - {series: 'scolionode_backlog_age_seconds{destination="PACS",instance="b"}', values: 0+300x6}
      - {series: 'scolionode_backlog_age_seconds{destination="VNA"}', values: 0 0 0 0 300 600 0}
    alert_rule_test:
      - eval_time: 30m
        alertname: ScolionodeResultsWaiting
        exp_alerts:
          - exp_labels: {severity: critical, destination: PACS}
            exp_annotations: {summary: Results for PACS have waited over 15 minutes.}

  - name: a node is idle only after a whole week
    interval: 5m
    input_series:
      - {series: 'up{job="scolionode"}', values: 1+0x2100}
      - {series: 'scolionode_films_total{job="scolionode",status="measured"}', values: 0+0x2100}
    alert_rule_test:
      - {eval_time: 1d, alertname: ScolionodeIdle, exp_alerts: []}
      - eval_time: 170h
        alertname: ScolionodeIdle
        exp_alerts:
          - exp_labels: {severity: warning, job: scolionode}
            exp_annotations: {summary: No film has arrived for a week. Check the PACS's routing rule.}

  - name: a pod that is gone alerts, whether it was one of two or the last
    interval: 5m
    input_series:
      - {series: 'up{job="scolionode",instance="a"}', values: 1+0x12 stale}
      - {series: 'up{job="scolionode",instance="b"}', values: 1+0x3 stale}
    alert_rule_test:
      - {eval_time: 45m, alertname: ScolionodeDown, exp_alerts: []}
      - eval_time: 45m
        alertname: ScolionodeReplicaGone
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: There are fewer nodes than earlier today.}
      - eval_time: 80m
        alertname: ScolionodeDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: The node  does not answer.}

  - name: under any job name a healthy pod is quiet and a silent one alerts, and other programs are left alone
    interval: 5m
    input_series:
      - {series: 'up{job="pods",instance="node"}', values: 1+0x6 0+0x6}
      - {series: 'scolionode_ready{job="pods",instance="node"}', values: 1+0x6 stale}
      - {series: 'up{job="pods",instance="other"}', values: 0+0x13}
    alert_rule_test:
      - {eval_time: 30m, alertname: ScolionodeDown, exp_alerts: []}
      - eval_time: 50m
        alertname: ScolionodeDown
        exp_alerts:
          - exp_labels: {severity: critical, job: pods, instance: node}
            exp_annotations: {summary: The node node does not answer.}

  - name: a pod that overlaps the one that it replaces is not missed afterwards
    interval: 5m
    input_series:
      - {series: 'up{job="scolionode",instance="old"}', values: 1+0x6 stale}
      - {series: 'up{job="scolionode",instance="new"}', values: _x6 1+0x12}
    alert_rule_test:
      - {eval_time: 70m, alertname: ScolionodeReplicaGone, exp_alerts: []}

  - name: drift needs a large fall in approvals, and enough reviews
    interval: 5m
    input_series:
      - {series: 'scolionode_reviewed_studies{unit="worse",months_ago="5",verdict="approved"}', values: 90+0x24}
      - {series: 'scolionode_reviewed_studies{unit="worse",months_ago="5",verdict="corrected"}', values: 10+0x24}
      - {series: 'scolionode_reviewed_studies{unit="worse",months_ago="0",verdict="approved"}', values: 12+0x24}
      - {series: 'scolionode_reviewed_studies{unit="worse",months_ago="0",verdict="corrected"}', values: 12+0x24}
      - {series: 'scolionode_reviewed_studies{unit="steady",months_ago="5",verdict="approved"}', values: 90+0x24}
      - {series: 'scolionode_reviewed_studies{unit="steady",months_ago="5",verdict="corrected"}', values: 10+0x24}
      - {series: 'scolionode_reviewed_studies{unit="steady",months_ago="1",verdict="approved"}', values: 20+0x24}
      - {series: 'scolionode_reviewed_studies{unit="steady",months_ago="1",verdict="corrected"}', values: 4+0x24}
      - {series: 'scolionode_reviewed_studies{unit="few",months_ago="5",verdict="approved"}', values: 90+0x24}
      - {series: 'scolionode_reviewed_studies{unit="few",months_ago="5",verdict="corrected"}', values: 10+0x24}
      - {series: 'scolionode_reviewed_studies{unit="few",months_ago="0",verdict="approved"}', values: 1+0x24}
      - {series: 'scolionode_reviewed_studies{unit="few",months_ago="0",verdict="corrected"}', values: 9+0x24}
    alert_rule_test:
      - eval_time: 90m
        alertname: ScolionodeQualityDrifting
        exp_alerts:
          - exp_labels: {severity: warning, unit: worse}
            exp_annotations: {summary: Reviewers correct or reject many more studies from worse than they used to.}
