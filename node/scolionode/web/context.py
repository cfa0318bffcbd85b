"""What a view knows besides its request: the node, and the signed-in user."""

from typing import TYPE_CHECKING

from flask import Flask, abort, current_app, g, request

from scolionode.monitoring.health import Echo
from scolionode.monitoring.turned_away import Sender, TurnedAway
from scolionode.store import Job
from scolionode.store.records import Study
from scolionode.web.sessions import Session

if TYPE_CHECKING:
    from scolionode.service.node import Node


def attach(app: Flask, node: "Node") -> None:
    app.extensions["node"] = node
    app.extensions["echoes"] = {}
    app.extensions["turned_away"] = TurnedAway(node.audit.folder)


def current_node() -> "Node":
    node: Node = current_app.extensions["node"]
    return node


def current_session() -> Session:
    session: Session = g.session
    return session


def echoes() -> dict[str, Echo]:
    """By destination, since the node started."""
    found: dict[str, Echo] = current_app.extensions["echoes"]
    return found


def turned_away() -> list[Sender]:
    found: TurnedAway = current_app.extensions["turned_away"]
    return found.senders(current_node().config)


def is_refresh() -> bool:
    """Whether the page's script asks, and not its user."""
    return "X-Refresh" in request.headers


def audit(event: str, **fields: object) -> None:
    current_node().audit.record(event, user=current_session().user, address=request.remote_addr, **fields)


def job_or_404(number: int) -> Job:
    return current_node().spool.job(number) or abort(404, f"There is no job {number}, or its record has been deleted.")


def study_or_404(number: int) -> Study:
    return current_node().spool.study(number) or abort(404, f"There is no study {number}, or it has been deleted.")
