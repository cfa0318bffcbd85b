"""A study's report, in any revision: its page, its picture and its PDF."""

from io import BytesIO

from flask import Blueprint, Response, abort, render_template, request
from PIL import Image
from pydicom.pixels import pixel_array

from scolionode.engine.tasks import Outputs
from scolionode.store.records import Result, Revision
from scolionode.web.context import audit, current_node, is_refresh, study_or_404

blueprint = Blueprint("studies", __name__, url_prefix="/studies/<int:number>")


def capture_among(results: tuple[Result, ...]) -> Result | None:
    return next((each for each in results if each.kind == "capture" and each.path and each.path.exists()), None)


def as_png(capture: Result) -> Response:
    """The very picture that the PACS gets."""
    assert capture.path
    picture = BytesIO()
    Image.fromarray(pixel_array(capture.path)).save(picture, "PNG", compress_level=1)
    return Response(picture.getvalue(), mimetype="image/png")


@blueprint.get("")
def report(number: int) -> str:
    spool, study, revision = current_node().spool, study_or_404(number), _revision(number)
    if not is_refresh():
        audit("viewed", study=number, revision=revision.number)
    jobs = list(filter(None, map(spool.job, revision.jobs)))
    return render_template(
        "study.html",
        study=study,
        revision=revision,
        report=revision.report,
        jobs=jobs,
        history=list(filter(None, (spool.revision(number, n) for n in range(study.revision, 0, -1)))),
        has_picture=bool(capture_among(revision.results)) or any(job.has_film for job in jobs),
    )


@blueprint.get("/picture.png")
def picture(number: int) -> Response:
    revision = _revision(number)
    if capture := capture_among(revision.results):
        return as_png(capture)
    drawn = current_node().render(number, Outputs(picture=True), revision.number).picture
    return Response(drawn or abort(404, "This study has no picture."), mimetype="image/png")


@blueprint.get("/report.pdf")
def pdf(number: int) -> Response:
    """Of the newest revision alone, since a PDF on paper cannot say that a later one has replaced it."""
    study = study_or_404(number)
    if study.withdrawn or not study.revision:
        abort(404, "This study has no report that stands.")
    rendered = current_node().render(number, Outputs(pdf=True), study.revision)
    if not rendered.pdf:
        abort(503, f"The PDF could not be made. {rendered.problem or ''}")
    audit("downloaded", study=number, revision=study.revision)
    name = f"scoliosis-study-{number}-revision-{study.revision}.pdf"
    return Response(
        rendered.pdf, mimetype="application/pdf", headers={"Content-Disposition": f"attachment; filename={name}"}
    )


def _revision(study: int) -> Revision:
    found = current_node().spool.revision(study, request.args.get("revision", type=int))
    return found or abort(404, "This study has no such report.")
