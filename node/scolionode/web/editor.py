"""The editor's page, and what its script asks for: pixels, measurements of a draft, and signing."""

from contextlib import suppress
from typing import Any

import numpy as np
from flask import Blueprint, Response, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import ValidationError

from scolio.errors import UnreadableError
from scolio.image.radiograph import WORKING_SIZE
from scolionode.priors.fetch import kept_copy
from scolionode.review.case import Case
from scolionode.review.checks import ImpossibleError
from scolionode.review.draft import Draft
from scolionode.review.earlier import earlier_films
from scolionode.review.refetch import in_frame
from scolionode.store import drafts, reading, worklist
from scolionode.store.errors import Conflict
from scolionode.transport.peers import PeerError
from scolionode.web.access import needs
from scolionode.web.context import audit, current_node, current_session, is_refresh, study_or_404, who
from scolionode.web.editor_content import NAMELESS, StoredDrafts, answer, conflict, frame_key, page_content
from scolionode.web.sessions import Notice

_DRAFT_BYTES = 2**20
_FULL_SIZE = 8192
"""The longest side that every browser's canvas holds."""

blueprint = Blueprint("editor", __name__, url_prefix="/studies/<int:number>")


@blueprint.url_value_preprocessor
def _allow_a_draft(*_: object) -> None:
    request.max_content_length = _DRAFT_BYTES


@blueprint.get("/review")
@needs("reviewer")
def page(number: int) -> str:
    case = _case(number)
    _audit_view(study=number, revision=case.report.revision)
    return render_template("editor.html", **page_content(case, StoredDrafts.of(case)))


@blueprint.get("/following")
@needs("reviewer")
def following(number: int) -> dict[str, Any]:
    """The study to fetch ahead, and a count that tells whether the copy which the script holds is still good."""
    skipped = request.args.getlist("skipped", type=int)
    found = worklist.after(current_node().store, study_or_404(number), current_session().user, skipped)
    if found is None:
        return {"page": None}
    study = study_or_404(found)
    return {"page": url_for(".page", number=found), "changes": study.changes + study.revision}


@blueprint.get("/films/<int:film>/pixels")
@needs("reviewer")
def pixels(number: int, film: int) -> Response:
    """One of the study's films or an earlier one, upright, as rows of 16-bit little-endian greys."""
    case = _case(number)
    known = [(stored, each.start) for stored, each in zip(case.seen.films, case.films, strict=True)]
    if all(stored.id != film for stored, _ in known):
        known = [(each.stored, each.report) for each in earlier_films(case).values()]
    stored, report = next((pair for pair in known if pair[0].id == film), None) or abort(
        404, "This film is no longer one of the study's. Load the page again."
    )
    changed = "This film has changed since the page was loaded. Load it again."
    if not report.frame or request.args.get("frame") != frame_key(report.frame):
        abort(409, changed)
    try:
        decoded = current_node().decode(stored, _FULL_SIZE if "full" in request.args else WORKING_SIZE)
    except PeerError as error:
        abort(502, f"The node has deleted this film, and cannot fetch it again: {error}.")
    except UnreadableError as error:
        abort(503, f"The film cannot be shown. {error}")
    if not stored.file:
        audit("refetched", study=stored.study, job=stored.job)
    _audit_view(study=stored.study, job=stored.job)
    greys = ((in_frame(decoded, report.frame) or abort(409, changed)).pixels * np.float32(65535)).astype("<u2")
    return Response(greys.tobytes(), mimetype="application/octet-stream", headers={"X-Columns": str(greys.shape[1])})


@blueprint.post("/draft")
@needs("reviewer")
def draft(number: int) -> ResponseReturnValue:
    """Keeps even impossible marks, which are a step on the way to possible ones."""
    case = _case(number)
    sent, stored = _sent(), StoredDrafts.of(case)
    if sent.may_replace(stored.own):
        with suppress(Conflict):
            _save(case, stored, sent)
            return answer(case, stored, sent)
    return answer(case, StoredDrafts.of(case), sent), 409


@blueprint.post("/preview")
@needs("reviewer")
def preview(number: int) -> dict[str, Any]:
    case = _case(number)
    if "shown" in request.args:
        audit("viewed", study=number, revision=case.report.revision)
    return answer(case, StoredDrafts.of(case), _sent())


@blueprint.post("/approve")
@needs("reviewer")
def approve(number: int) -> ResponseReturnValue:
    return _sign(number, rejecting=False)


@blueprint.post("/reject")
@needs("reviewer")
def reject(number: int) -> ResponseReturnValue:
    return _sign(number, rejecting=True)


@blueprint.post("/keep")
@needs("reviewer")
def keep(number: int) -> dict[str, str]:
    """After a conflict, joins the draft with what a colleague has signed, or another window has saved."""
    case = _case(number)
    sent, stored = _sent(), StoredDrafts.of(case)
    _save(case, stored, case.carried_over(sent, None if sent.may_replace(stored.own) else stored.own))
    return {"next": url_for(".page", number=number)}


@blueprint.post("/discard")
@needs("reviewer")
def discard(number: int) -> dict[str, str]:
    """This window's draft. One that another window has saved stays."""
    case = _case(number)
    if _sent().may_replace((stored := StoredDrafts.of(case)).own):
        _save(case, stored, case.blank_draft())
    return {"next": url_for(".page", number=number)}


@blueprint.post("/decline")
@needs("reviewer")
def decline(number: int) -> dict[str, str]:
    """The lines that were moved in a viewer."""
    drafts.decline(current_node().store, study_or_404(number).id, **who())
    return {"next": url_for(".page", number=number)}


def _sign(number: int, *, rejecting: bool) -> ResponseReturnValue:
    if not current_session().full_name:
        abort(403, NAMELESS)
    case = _case(number) if rejecting else _with_films(_case(number))
    sent = _sent()
    try:
        if not sent.may_replace(StoredDrafts.of(case).own):
            raise Conflict("You have changed this study in another window.")
        signing = (case.rejection if rejecting else case.approval)(sent, **who())
        current_node().sign(case.seen, signing)
    except ImpossibleError as error:
        return {"error": str(error)}, 422
    except Conflict as error:
        found = conflict(case := _case(number), StoredDrafts.of(case), sent)
        return {"conflict": found, "error": None if found else str(error)}, 409
    assert signing.report.review
    said = f"The last study was {signing.report.review.verdict}."
    if "moved-on" not in request.args:
        current_session().notice = Notice(said)
    return {"said": said}


def _case(number: int) -> Case:
    study = study_or_404(number)
    if study.withdrawn:
        abort(410, "This study's films have come again under another patient or study. Review them there.")
    seen = reading.snapshot(current_node().store, number)
    return (
        Case(seen, current_node().settings) if seen and seen.standing else abort(404, "This study has no report yet.")
    )


def _with_films(case: Case) -> Case:
    """The signed pictures are drawn on the films, so those that have expired are fetched where the PACS allows."""
    node, pairs = current_node(), zip(case.seen.films, case.films, strict=True)
    expired = [stored for stored, film in pairs if film.editable and not stored.file]
    with suppress(PeerError):
        for stored in expired:
            kept_copy(node.config, node.store, stored)
            audit("refetched", study=stored.study, job=stored.job)
    return _case(case.study.id) if expired else case


def _sent() -> Draft:
    try:
        sent = Draft.model_validate_json(request.get_data())
    except ValidationError as error:
        first = error.errors()[0]
        field = next((part for part in reversed(first["loc"]) if isinstance(part, str)), "draft")
        abort(422, f"This was not saved ({field}): {first['msg']}.")
    session = current_session()
    return sent.model_copy(update={"author": session.full_name or session.user})


def _save(case: Case, stored: StoredDrafts, sent: Draft) -> None:
    sent = case.with_notes(sent)
    content = None if sent.blank else sent.model_dump_json()
    drafts.save(current_node().store, case.study.id, sent.based_on, content, replacing=stored.own_content, **who())


def _audit_view(**fields: object) -> None:
    """What is fetched ahead has left the node, whether or not the reviewer gets to it."""
    audit("viewed", **fields, **({"ahead": True} if is_refresh() else {}))
