"""`/healthz`, `/readyz` and `/metrics`. They need no login, and hold no patient data."""

from flask import Blueprint, Response
from prometheus_client import generate_latest

from scolionode.monitoring.health import Health
from scolionode.monitoring.quality import Quality
from scolionode.web.context import current_node

blueprint = Blueprint("probes", __name__)


@blueprint.get("/healthz")
def healthz() -> Response:
    """Fails only where a restart is the cure."""
    return _verdict(current_node().alive())


@blueprint.get("/readyz")
def readyz() -> Response:
    """Fails while the node cannot take films. A PACS that is down is no reason: its results wait in the spool."""
    return _verdict(current_node().ready())


@blueprint.get("/metrics")
def metrics() -> Response:
    node = current_node()
    text = generate_latest(node.metrics.registry)
    try:
        text += generate_latest(Health.of(node)) + generate_latest(Quality(node.store))
    except OSError:  # The store is away, and the other gauges with it.
        text += b"# TYPE scolionode_ready gauge\nscolionode_ready 0.0\n"
    return Response(text, content_type="text/plain; version=0.0.4; charset=utf-8")


def _verdict(problems: list[str]) -> Response:
    return Response("\n".join(problems or ["ok"]) + "\n", 503 if problems else 200, mimetype="text/plain")
