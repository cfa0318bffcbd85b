"""The overview, and a page for each film."""

from io import BytesIO
from pathlib import Path
from typing import get_args

from flask import Blueprint, Response, abort, render_template, request
from PIL import Image
from pydicom.pixels import pixel_array

from scolionode.outputs.wording import STRAIGHT
from scolionode.pipeline.monitoring.health import VERSION, Health
from scolionode.spool.records import Job, State
from scolionode.web.context import audit, current_node, echoes, is_refresh, job_or_404, turned_away

PAGE_SIZE = 50
_STATES = (*get_args(State), "undelivered")

blueprint = Blueprint("pages", __name__)


@blueprint.get("/")
def overview() -> str:
    node = current_node()
    search = {key: value for key in ("accession", "state") if (value := request.args.get(key, "").strip())}
    before, undelivered = request.args.get("before", type=int), search.get("state") == "undelivered"
    jobs = node.spool.jobs(
        state=None if undelivered else search.get("state"),
        undelivered=undelivered,
        accession=search.get("accession"),
        before=before,
        limit=PAGE_SIZE + 1,
    )
    if not is_refresh():
        audit("listed", jobs=[job.id for job in jobs[:PAGE_SIZE]])
    health, senders = Health.of(node), turned_away()
    return render_template(
        "overview.html",
        node=node,
        version=VERSION,
        health=health,
        concerns=health.concerns(echoes(), senders),
        senders=senders,
        counts=node.spool.counts(),
        states=_STATES,
        search=search,
        jobs=jobs[:PAGE_SIZE],
        paged=before is not None,
        older=len(jobs) > PAGE_SIZE,
        straight=STRAIGHT,
    )


@blueprint.get("/jobs/<int:number>")
def film(number: int) -> str:
    job = job_or_404(number)
    if not is_refresh():
        audit("viewed", job=number)
    return render_template(
        "film.html",
        job=job,
        # A film that is being measured again still has its last assessment.
        assessment=job.assessment if job.finished else None,
        has_overlay=_capture(job) is not None,
    )


@blueprint.get("/jobs/<int:number>/overlay.png")
def overlay(number: int) -> Response:
    """The very capture that the PACS gets."""
    path = _capture(job_or_404(number)) or abort(404, "This film has no overlay.")
    picture = BytesIO()
    Image.fromarray(pixel_array(path)).save(picture, "PNG", compress_level=1)
    return Response(picture.getvalue(), mimetype="image/png")


def _capture(job: Job) -> Path | None:
    path = next((result.path for result in job.results if result.kind == "capture"), None)
    return path if job.finished and job.assessment and path and path.exists() else None
