"""The status page, and a page for each film."""

from functools import partial
from typing import get_args

from flask import Blueprint, render_template, request

from scolionode.dicom.identity import VERSION
from scolionode.dicom.verdict import State
from scolionode.monitoring.cures import cure
from scolionode.monitoring.health import Health, echoes
from scolionode.monitoring.turned_away import senders
from scolionode.store import jobs, reading
from scolionode.store.records import Job
from scolionode.web.context import audit, current_node, is_refresh, job_or_404
from scolionode.web.paging import Page, typed_search
from scolionode.web.studies import has_picture

_STATES = (*get_args(State), "undelivered")

blueprint = Blueprint("status", __name__)


@blueprint.get("/")
def page() -> str:
    node, text, state = current_node(), typed_search(), request.args.get("state")
    undelivered = state == "undelivered"
    listed = partial(
        jobs.listed, node.store, search=text, state=None if undelivered else state, undelivered=undelivered
    )
    shown = Page.of(lambda limit, offset: listed(limit=limit, offset=offset))
    if not is_refresh():
        audit("listed", jobs=[job.id for job in shown.rows])
    health, turned_away, last_echoes = Health.of(node), senders(node.store, node.config), echoes(node.store)
    return render_template(
        "status.html",
        node=node,
        version=VERSION,
        health=health,
        echoes=last_echoes,
        concerns=health.concerns(last_echoes, turned_away),
        senders=[(sender, cure(sender, node.config)) for sender in turned_away],
        counts=jobs.counts(node.store),
        states=_STATES,
        state=state,
        text=text,
        page=shown,
    )


@blueprint.get("/jobs/<int:number>")
def film(number: int) -> str:
    """It is about this copy of this film. The study's report is shown only while it stands, and reports the film."""
    store, job = current_node().store, job_or_404(number)
    if not is_refresh():
        audit("viewed", job=number)
    latest = _latest_copy(job)
    revision = reading.revision(store, job.study, job.revision) if job.study and job.revision else None
    stands = revision and revision.standing and job.finished and not job.replaced_by
    return render_template(
        "film.html",
        job=job,
        latest=latest.replaced_by or latest.id,
        # A study's jobs are deleted together, so a copy that is gone was another study's.
        misfiled=bool(job.study and (latest.study != job.study or latest.replaced_by)),
        study=job.study and reading.study(store, job.study),
        revision=revision if stands else None,
        has_picture=bool(revision and stands and has_picture(revision)),
        alerts=[alert for alert in reading.alerts(store) if alert.study == job.study],
        configured=current_node().config.destination,
    )


def _latest_copy(job: Job) -> Job:
    while later := job.replaced_by and jobs.job(current_node().store, job.replaced_by):
        job = later
    return job
