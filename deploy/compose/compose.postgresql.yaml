# Keeps the node's record in PostgreSQL. In this folder:
#   ./make-secrets.sh && docker compose --file compose.yaml --file compose.postgresql.yaml up --detach --build
services:
  scolionode:
    depends_on:
      postgres: {condition: service_healthy}
    volumes:
      - ./node.postgresql.yaml:/etc/scolionode/node.yaml:ro
    secrets: [database-url]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: scolionode
      POSTGRES_PASSWORD_FILE: /run/secrets/database-password
    # By TCP, on which the server that fills a new volume does not listen.
    healthcheck: {test: [CMD, pg_isready, --host, 127.0.0.1, --username, scolionode], interval: 5s, retries: 60}
    volumes:
      - database:/var/lib/postgresql/data
    secrets: [database-password]

secrets:
  database-password: {file: secrets/database-password}
  database-url: {file: secrets/database-url}

volumes:
  database:
