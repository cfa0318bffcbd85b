listen: {ae_title: SCOLIO, host: 0.0.0.0, port: 11112}
sources:
  - ae_title: PACS
destinations: [{ae_title: PACS, host: orthanc, port: 4242}]
spool: /var/lib/scolionode/spool
# The films of a study get one set of results, once none has come for this long.
studies: {quiet_seconds: 20}
# This Orthanc lets the node look for a patient's earlier studies.
follow_up: {enabled: true}
monitoring: {host: 0.0.0.0, port: 9464}
web:
  host: 0.0.0.0
  port: 8080
  users: [{name: admin, role: admin, password: {file: /run/secrets/web-password}}]
  tls: {certificate: /run/secrets/web-certificate, key: /run/secrets/web-key}
