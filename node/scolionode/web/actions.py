"""The buttons. Each says what it did at the top of the next page."""

import time

from flask import Blueprint, abort, redirect, request, url_for
from werkzeug import Response

from scolionode.monitoring.health import Echo
from scolionode.store import jobs, publishing, sending
from scolionode.web.context import audit, current_node, current_session, echoes, job_or_404, study_or_404, who
from scolionode.web.sessions import Notice

blueprint = Blueprint("actions", __name__)


@blueprint.post("/destinations/echo")
def echo() -> Response:
    name = _destination()
    error = current_node().echo(name)
    echoes()[name] = Echo(time.time(), error)
    audit("echo", destination=name, answered=error is None)
    return _done(Notice(f"{name} did not answer: {error}", "bad") if error else Notice(f"{name} answered."))


@blueprint.post("/destinations/retry")
def retry_destination() -> Response:
    return _done(_retried(sending.retry(current_node().store, None, _destination(), **who())))


@blueprint.post("/jobs/<int:number>/retry")
def retry_film(number: int) -> Response:
    return _done(_retried(sending.retry(current_node().store, job_or_404(number).id, None, **who())), number)


@blueprint.post("/jobs/<int:number>/rerun")
def rerun(number: int) -> Response:
    if jobs.rerun(current_node().store, job_or_404(number).id, **who()):
        return _done(Notice("The film was queued again."), number)
    return _done(Notice("The film is already queued, or has been deleted.", "warn"), number)


@blueprint.post("/studies/<int:number>/dismiss")
def dismiss(number: int) -> Response:
    publishing.dismiss(current_node().store, study_or_404(number).id, **who())
    return _done(Notice("The alert was dismissed."))


def _destination() -> str:
    name = request.args.get("name", "")
    return name if current_node().config.destination(name) else abort(404, "No destination has this name.")


def _retried(count: int) -> Notice:
    if not count:
        return Notice("Nothing is left to deliver.")
    return Notice(f"{count:,} {'result was' if count == 1 else 'results were'} queued again.")


def _done(notice: Notice, job: int | None = None) -> Response:
    current_session().notice = notice
    return redirect(url_for("pages.film", number=job) if job else url_for("pages.overview"), 303)
