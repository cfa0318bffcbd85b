"""A study's report, in any revision: its page, its picture and its PDF."""

from io import BytesIO
from pathlib import Path

from flask import Blueprint, Response, abort, render_template, request
from PIL import Image
from pydicom.pixels import pixel_array

from scolionode.engine.tasks import Outputs
from scolionode.store import jobs, reading
from scolionode.store.records import Result, Revision
from scolionode.web.context import audit, current_node, is_refresh, study_or_404

blueprint = Blueprint("studies", __name__, url_prefix="/studies/<int:number>")


def capture_among(results: tuple[Result, ...]) -> Path | None:
    return next(
        filter(None, (current_node().store.path(each.file) for each in results[::-1] if each.kind == "capture")), None
    )


def as_png(capture: Path) -> Response:
    """The very picture that the PACS gets."""
    picture = BytesIO()
    Image.fromarray(pixel_array(capture)).save(picture, "PNG", compress_level=1)
    return Response(picture.getvalue(), mimetype="image/png")


@blueprint.get("")
def report(number: int) -> str:
    store, study, revision = current_node().store, study_or_404(number), _revision(number)
    if not is_refresh():
        audit("viewed", study=number, revision=revision.number)
    films = list(filter(None, reading.films_by_id(store, revision.films)))
    return render_template(
        "study.html",
        study=study,
        revision=revision,
        report=revision.report,
        jobs=list(filter(None, (jobs.job(store, film.job) for film in films))),
        history=reading.history(store, number),
        has_picture=bool(capture_among(revision.results)) or any(film.file for film in films),
    )


@blueprint.get("/picture.png")
def picture(number: int) -> Response:
    revision = _revision(number)
    if capture := capture_among(revision.results):
        return as_png(capture)
    drawn = current_node().render(revision, Outputs(picture=True)).picture
    return Response(drawn or abort(404, "This study has no picture."), mimetype="image/png")


@blueprint.get("/report.pdf")
def pdf(number: int) -> Response:
    """Of the newest revision alone, since a PDF on paper cannot say that a later one has replaced it."""
    revision = reading.revision(current_node().store, number)
    if not (revision and revision.standing):
        abort(404, "This study has no report that stands.")
    rendered = current_node().render(revision, Outputs(pdf=True))
    if not rendered.pdf:
        abort(503, f"The PDF could not be made. {rendered.problem or ''}")
    audit("downloaded", study=number, revision=revision.number)
    name = f"scoliosis-study-{number}-revision-{revision.number}.pdf"
    return Response(
        rendered.pdf, mimetype="application/pdf", headers={"Content-Disposition": f"attachment; filename={name}"}
    )


def _revision(study: int) -> Revision:
    found = reading.revision(current_node().store, study, request.args.get("revision", type=int))
    return found or abort(404, "This study has no such report.")
