listen: {ae_title: SCOLIO, host: 0.0.0.0, port: 11112}
sources: [{ae_title: PACS}]
destinations: [{ae_title: PACS, host: orthanc, port: 4242}]
spool: /var/lib/scolionode/spool
monitoring: {host: 0.0.0.0, port: 9464}
web:
  host: 0.0.0.0
  port: 8080
  users: [{name: admin, password: {file: /run/secrets/web-password}}]
  tls: {certificate: /run/secrets/web-certificate, key: /run/secrets/web-key}
