# Build from the top of the repository:
#   docker build -f deploy/Dockerfile -t scolionode .
#   docker build -f deploy/Dockerfile -t scolionode:tensorrt --target tensorrt .
# Mount the configuration at /etc/scolionode/node.yaml and a volume at /var/lib/scolionode.
# The health check needs the line `monitoring: {port: 9464}` in the configuration.

# Any Debian 12 with Python 3.11 or later and its venv module will do.
ARG BASE=python:3.12-slim-bookworm

FROM ${BASE} AS base
# Pillow needs FriBiDi to set Arabic and Hebrew names.
RUN apt-get update && apt-get install --yes --no-install-recommends "libfribidi0=1.*" && rm -rf /var/lib/apt/lists/* \
    && useradd --no-log-init --uid 10001 --user-group --home-dir /var/lib/scolionode --shell /usr/sbin/nologin scolionode \
    && install -d -o 10001 -g 10001 -m 700 /var/lib/scolionode \
    && python3 -m venv /opt/scolionode
ENV PATH=/opt/scolionode/bin:$PATH PYTHONUNBUFFERED=1

FROM base AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY inference inference
COPY node node
COPY training training
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheel . \
    && python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
    > /requirements.txt

# The libraries are most of the image. In a layer of their own, they are built and pulled only when their list changes.
FROM base AS service
COPY --from=build /requirements.txt /opt/scolionode/
RUN pip install --no-cache-dir --requirement /opt/scolionode/requirements.txt
COPY --from=build /wheel /opt/scolionode/wheel
RUN pip install --no-cache-dir --no-index /opt/scolionode/wheel/*.whl
USER 10001:10001
WORKDIR /var/lib/scolionode
VOLUME /var/lib/scolionode
EXPOSE 11112 8080 9464
# http.client, since urllib would send the probe to a proxy named in the environment.
HEALTHCHECK --interval=30s --timeout=10s --start-period=10m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 9464); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["scolionode"]
CMD ["serve", "--config", "/etc/scolionode/node.yaml"]

# Run with `--gpus all`.
# NVIDIA's licence for TensorRT restricts its use in critical applications, and names medical ones.
# Whoever builds this target accepts that licence: read it first.
FROM service AS tensorrt
# The default needs NVIDIA driver r580 or later. From r535, build with --build-arg EXTRA=tensorrt-cu12.
ARG EXTRA=tensorrt
USER 0:0
RUN pip install --no-cache-dir "$(echo /opt/scolionode/wheel/*.whl)[${EXTRA}]"
USER 10001:10001
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM service AS cpu
