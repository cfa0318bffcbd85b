"""A study's report, in any revision: its page, its picture and its PDF."""

from io import BytesIO
from pathlib import Path

from flask import Blueprint, Response, abort, render_template, request
from PIL import Image
from pydicom.pixels import pixel_array

from scolionode.dicom.order import order_of
from scolionode.dicom.short_header import parsed
from scolionode.engine.tasks import Outputs
from scolionode.store import reading
from scolionode.store.records import Revision
from scolionode.web.context import audit, current_node, is_refresh, study_or_404

blueprint = Blueprint("studies", __name__, url_prefix="/studies/<int:number>")


def has_picture(revision: Revision) -> bool:
    """Whether it is stored or can be drawn again. It asks the record alone, since the storage may be away."""
    films = reading.films_by_id(current_node().store, revision.films)
    return any(_picture_files(revision)) or any(film and film.file for film in films)


@blueprint.get("")
def report(number: int) -> str:
    store, study, revision = current_node().store, study_or_404(number), _revision(number)
    if not is_refresh():
        audit("viewed", study=number, revision=revision.number)
    return render_template(
        "study.html",
        study=study,
        revision=revision,
        current=reading.revision(store, number),
        revisions=reading.history(store, number),
        jobs=[film.job for film in reading.films_by_id(store, revision.films) if film and film.job],
        has_picture=has_picture(revision),
        configured=current_node().config.destination,
        order_problem=revision.film_header and order_of(parsed(revision.film_header)).problem,
    )


@blueprint.get("/picture.png")
def picture(number: int) -> Response:
    """The very one that the PACS got, for as long as the node keeps that."""
    node, revision = current_node(), _revision(number)
    stored = next(filter(None, map(node.store.path, _picture_files(revision))), None)
    png = _as_png(stored) if stored else node.render(revision, Outputs(picture=True)).picture
    return Response(png or abort(404, "This study has no picture."), mimetype="image/png")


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
    number = request.args.get("revision", type=int)
    found = reading.revision(current_node().store, study, number)
    return found or abort(
        404, "This study has no report yet." if number is None else "This study has no such revision."
    )


def _picture_files(revision: Revision) -> list[str | None]:
    return [each.file for each in reversed(revision.results) if each.kind == "capture"]


def _as_png(secondary_capture: Path) -> bytes:
    png = BytesIO()
    Image.fromarray(pixel_array(secondary_capture)).save(png, "PNG", compress_level=1)
    return png.getvalue()
