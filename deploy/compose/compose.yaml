# Orthanc, routing its radiographs to the node. In this folder:
#   ./make-secrets.sh && docker compose up --detach --build
name: scolionode

services:
  scolionode:
    build: {context: ../.., dockerfile: deploy/Dockerfile, target: cpu}
    image: scolionode
    restart: unless-stopped
    init: true
    stop_grace_period: 90s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ports:
      - 127.0.0.1:8080:8080  # the status page, by HTTPS
      - 127.0.0.1:9464:9464  # /healthz, /readyz and /metrics
    volumes:
      - ./node.yaml:/etc/scolionode/node.yaml:ro
      - spool:/var/lib/scolionode
    secrets: [web-password, web-certificate, web-key]

  orthanc:
    image: jodogne/orthanc:1.12.9
    restart: unless-stopped
    ports:
      - 127.0.0.1:4242:4242  # DICOM; take 127.0.0.1 away to let X-ray units reach it
      - 127.0.0.1:8042:8042  # Orthanc's own page
    volumes:
      - ./orthanc.json:/etc/orthanc/orthanc.json:ro
      - ../orthanc/route.lua:/etc/orthanc/route.lua:ro
      - archive:/var/lib/orthanc/db
    secrets:
      - {source: orthanc-users, target: /etc/orthanc/users.json}

secrets:
  web-password: {file: secrets/password}
  web-certificate: {file: secrets/certificate.pem}
  web-key: {file: secrets/key.pem}
  orthanc-users: {file: secrets/orthanc-users.json}

volumes:
  spool:
  archive:
