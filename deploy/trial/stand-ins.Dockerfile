# Debian's builds, in place of the images that the deployments pull from a registry.
FROM localhost/trial-base AS peers
RUN apt-get update && apt-get install --yes --no-install-recommends postgresql-common \
    && echo "create_main_cluster = false" >> /etc/postgresql-common/createcluster.conf \
    && apt-get install --yes --no-install-recommends orthanc postgresql systemd dbus libfribidi0 \
    && rm -rf /etc/orthanc/* /var/lib/apt/lists/* /etc/systemd/system/*.wants/postgresql.service

FROM peers AS orthanc
CMD ["Orthanc", "/etc/orthanc"]

# It takes the official image's variables, and keeps its data in the same place.
FROM peers AS postgres
RUN install -d -o postgres -g postgres -m 700 /var/lib/postgresql/data
USER postgres
ENV PGDATA=/var/lib/postgresql/data PATH=/usr/lib/postgresql/15/bin:$PATH
CMD [ -e "$PGDATA/PG_VERSION" ] || { \
        initdb --encoding UTF8 --username "$POSTGRES_USER" --pwfile "$POSTGRES_PASSWORD_FILE" \
        && echo "host all all all scram-sha-256" >> "$PGDATA/pg_hba.conf" \
        && echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres; \
    } && exec postgres -c "listen_addresses=*"

# What holds a pod's namespaces.
FROM localhost/trial-base AS pause
CMD ["sleep", "infinity"]
