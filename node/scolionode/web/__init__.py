"""The status page, and the endpoints for probes and Prometheus."""
