"""The buttons. Each says what it did at the top of the next page."""

from flask import Blueprint, abort, redirect, request, url_for
from werkzeug import Response

from scolionode.store import jobs, publishing, sending
from scolionode.web.context import audit, current_node, current_session, job_or_404, study_or_404, who
from scolionode.web.sessions import Notice

blueprint = Blueprint("actions", __name__)


@blueprint.post("/destinations/echo")
def echo() -> Response:
    name = _destination()
    error = current_node().echo(name)
    audit("echo", destination=name, answered=error is None)
    return _done(Notice(f"{name} did not answer: {error}", "bad") if error else Notice(f"{name} answered."))


@blueprint.post("/destinations/retry")
def retry_destination() -> Response:
    return _done(Notice(_retried(sending.retry(current_node().store, None, _destination(), **who()))))


@blueprint.post("/destinations/discard")
def discard() -> Response:
    """Only for a destination that has left the configuration, since nothing will ever send its results."""
    node, name = current_node(), request.args.get("name", "")
    if node.config.destination(name) or name not in sending.backlogs(node.store):
        abort(404, "No former destination has this name.")
    return _done(Notice(f"{_results_were(sending.discard(node.store, None, name, **who()))} discarded."))


@blueprint.post("/jobs/<int:number>/retry")
def retry_film(number: int) -> Response:
    node, job = current_node(), job_or_404(number)
    names = sorted({each.destination for each in job.deliveries if each.state in ("pending", "rejected")})
    former = [name for name in names if not node.config.destination(name)]
    count = sum(sending.retry(node.store, job.id, name, **who()) for name in names if name not in former)
    if not former:
        return _done(Notice(_retried(count)), number)
    left = f"Nothing can be sent to {', '.join(former)}, which has left the configuration."
    return _done(Notice(f"{_retried(count)} {left}" if count else left, "warn"), number)


@blueprint.post("/jobs/<int:number>/rerun")
def rerun(number: int) -> Response:
    if queued := jobs.rerun(current_node().store, job_or_404(number).id, **who()):
        return _done(Notice(f"The film{'' if queued == number else ', in its latest copy,'} was queued again."), queued)
    return _done(Notice("The film is already queued, or has been deleted.", "warn"), number)


@blueprint.post("/studies/<int:number>/dismiss")
def dismiss(number: int) -> Response:
    publishing.dismiss(current_node().store, study_or_404(number).id, **who())
    return _done(Notice("The alert was dismissed."))


@blueprint.post("/senders/dismiss")
def dismiss_sender() -> Response:
    calling, address = (request.args.get(key, "")[:64] for key in ("calling", "address"))
    audit("dismiss-sender", source=calling, source_address=address)
    return _done(Notice("The sender was dismissed. It is listed again if it is turned away again."))


def _destination() -> str:
    name = request.args.get("name", "")
    return name if current_node().config.destination(name) else abort(404, "No destination has this name.")


def _retried(count: int) -> str:
    return f"{_results_were(count)} queued again." if count else "Nothing is left to deliver."


def _results_were(count: int) -> str:
    return "1 result was" if count == 1 else f"{count:,} results were"


def _done(notice: Notice, job: int | None = None) -> Response:
    current_session().notice = notice
    return redirect(url_for("status.film", number=job) if job else url_for("status.page"), 303)
