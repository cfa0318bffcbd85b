#!/bin/sh
# Makes the password of the user admin, for the status page and for Orthanc, a self-signed certificate,
# and PostgreSQL's password.
set -eu
cd "$(dirname "$0")"
if [ -e secrets ]; then
    echo "The folder secrets exists. Delete it first to make new ones." >&2
    exit 1
fi
mkdir -m 700 secrets
cd secrets
openssl rand -hex 12 > password
printf '{"RegisteredUsers": {"admin": "%s"}}\n' "$(cat password)" > orthanc-users.json
openssl rand -hex 24 > database-password
echo "postgresql://scolionode:$(cat database-password)@postgres/scolionode" > database-url
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 825 -subj /CN=localhost \
    -addext subjectAltName=DNS:localhost,IP:127.0.0.1 -keyout key.pem -out certificate.pem
# Compose mounts each file with its owner and mode, and the node runs as another user. The folder keeps them private.
chmod 644 ./*
echo "Sign in as admin, with the password in $PWD/password"
