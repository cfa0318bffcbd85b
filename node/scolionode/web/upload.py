"""Measuring a dropped file. It is decoded in the worker like any film, and is neither kept nor sent."""

import shutil
from base64 import b64encode
from dataclasses import dataclass

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import RequestEntityTooLarge

from scolionode.config.schema import MEGABYTE
from scolionode.web.access import needs
from scolionode.web.context import audit, current_node

_FORM_BYTES = 2**12

blueprint = Blueprint("upload", __name__)


@dataclass(frozen=True)
class Limit:
    """The largest file that the node takes now."""

    bytes: int
    refusal: str
    """What a larger one is told."""


@blueprint.url_value_preprocessor
def _allow_a_film(*_: object) -> None:
    """Runs before the access check reads the form."""
    request.max_content_length = _limit().bytes + _FORM_BYTES


def _limit() -> Limit:
    node = current_node()
    largest = int(node.config.limits.instance_megabytes * MEGABYTE)
    # The file is on the disk twice for a moment, and must not take the room that films from the PACS need.
    room = int((node.store.storage.free_bytes() - node.config.limits.free_megabytes * MEGABYTE) / 2)
    if room < largest:
        return Limit(max(0, room), "The node's disk is nearly full, and has no room for the file. Tell the admin.")
    return Limit(largest, f"The file is larger than the limit of {node.config.limits.instance_megabytes:g} MB.")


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
    picture = b64encode(outcome.picture).decode()
    return render_template("uploaded.html", name=file.filename, report=outcome.report, film=film, picture=picture)


@blueprint.errorhandler(RequestEntityTooLarge)
def _too_large(_: RequestEntityTooLarge) -> Response:
    return Response(form(_limit().refusal), 413)
