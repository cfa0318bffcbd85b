"""The overview, and a page for each film."""

from typing import get_args

from flask import Blueprint, Response, abort, render_template, request

from scolionode.dicom.verdict import State
from scolionode.monitoring.health import VERSION, Health
from scolionode.store import jobs, reading
from scolionode.web.context import audit, current_node, echoes, is_refresh, job_or_404, turned_away
from scolionode.web.studies import as_png, capture_among

PAGE_SIZE = 50
_STATES = (*get_args(State), "undelivered")

blueprint = Blueprint("pages", __name__)


@blueprint.get("/")
def overview() -> str:
    node = current_node()
    search = {key: value for key in ("accession", "state") if (value := request.args.get(key, "").strip())}
    before, undelivered = request.args.get("before", type=int), search.get("state") == "undelivered"
    found = jobs.listed(
        node.store,
        state=None if undelivered else search.get("state"),
        undelivered=undelivered,
        accession=search.get("accession"),
        before=before,
        limit=PAGE_SIZE + 1,
    )
    if not is_refresh():
        audit("listed", jobs=[job.id for job in found[:PAGE_SIZE]])
    health, senders = Health.of(node), turned_away()
    return render_template(
        "overview.html",
        node=node,
        version=VERSION,
        health=health,
        concerns=health.concerns(echoes(), senders),
        senders=senders,
        counts=jobs.counts(node.store),
        states=_STATES,
        search=search,
        jobs=found[:PAGE_SIZE],
        paged=before is not None,
        older=len(found) > PAGE_SIZE,
    )


@blueprint.get("/jobs/<int:number>")
def film(number: int) -> str:
    job = job_or_404(number)
    if not is_refresh():
        audit("viewed", job=number)
    return render_template(
        "film.html",
        job=job,
        study=job.study and reading.study(current_node().store, job.study),
        # A film that is being measured again still has its last report.
        report=job.report if job.finished else None,
        has_overlay=capture_among(job.results) is not None,
    )


@blueprint.get("/jobs/<int:number>/overlay.png")
def overlay(number: int) -> Response:
    return as_png(capture_among(job_or_404(number).results) or abort(404, "This film has no overlay."))
