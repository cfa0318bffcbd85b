"""Measuring a dropped file. It is decoded in the worker like any film, and is neither kept nor sent."""

import shutil
from base64 import b64encode

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import RequestEntityTooLarge

from scolionode.config.schema import MEGABYTE
from scolionode.web.access import needs
from scolionode.web.context import audit, current_node

_FORM_BYTES = 2**12

blueprint = Blueprint("upload", __name__)


@blueprint.url_value_preprocessor
def _allow_a_film(*_: object) -> None:
    """Runs before the access check reads the form."""
    request.max_content_length = _limit() + _FORM_BYTES


def _limit() -> int:
    node = current_node()
    limits = node.config.limits
    # The file is on the disk twice for a moment, and must not take the room that films from the PACS need.
    room = (node.store.storage.free_bytes() - limits.free_megabytes * MEGABYTE) / 2
    return int(max(0, min(limits.instance_megabytes * MEGABYTE, room)))


def _trusts_orientation() -> bool:
    """A dropped file may come from any of the sources."""
    return all(source.trust_orientation for source in current_node().config.sources)


@blueprint.get("/measure")
@needs("reviewer")
def form(problem: str = "") -> str:
    return render_template("upload.html", limit=_limit(), problem=problem, trusts_orientation=_trusts_orientation())


@blueprint.post("/measure")
@needs("reviewer")
def measure() -> ResponseReturnValue:
    node, file = current_node(), request.files.get("film")
    if not file:
        return form("Choose a file."), 400
    with node.store.storage.incoming() as draft:
        shutil.copyfileobj(file.stream, draft)
        draft.flush()
        outcome = node.measure_upload(draft.path, _trusts_orientation())
    (film,) = outcome.report.films
    audit("upload", status=film.status)
    if film.status == "failed" or not outcome.picture:
        return form(f"{file.filename} was not measured. {film.reason}"), 422
    overlay = b64encode(outcome.picture).decode()
    return render_template("uploaded.html", name=file.filename, report=outcome.report, film=film, overlay=overlay)


@blueprint.errorhandler(RequestEntityTooLarge)
def _too_large(_: RequestEntityTooLarge) -> Response:
    return Response(form("The file is too large."), 413)
