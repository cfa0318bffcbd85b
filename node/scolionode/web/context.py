"""What a view knows besides its request: the node, and the signed-in user."""

from typing import Any

from flask import Flask, abort, current_app, g, request

from scolionode.service.node import Node
from scolionode.store import jobs, reading
from scolionode.store.records import Job, Study
from scolionode.web.sessions import Session


def attach(app: Flask, node: Node) -> None:
    app.extensions["node"] = node


def current_node() -> Node:
    node: Node = current_app.extensions["node"]
    return node


def current_session() -> Session:
    session: Session = g.session
    return session


def is_refresh() -> bool:
    """Whether the page's script asks, and not its user."""
    return "X-Refresh" in request.headers


def who() -> dict[str, Any]:
    """For the audit line of an action that the store records itself."""
    return {"user": current_session().user, "address": request.remote_addr}


def audit(event: str, **fields: object) -> None:
    current_node().store.audit(event, **who(), **fields)


def job_or_404(number: int) -> Job:
    return jobs.job(current_node().store, number) or abort(
        404, f"There is no job {number}, or its record has been deleted."
    )


def study_or_404(number: int) -> Study:
    return reading.study(current_node().store, number) or abort(
        404, f"There is no study {number}, or it has been deleted."
    )
