"""The editor's page, and what its script asks for: pixels, measurements of a draft, and signing."""

from typing import Any

import numpy as np
from flask import Blueprint, Response, abort, get_template_attribute, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import ValidationError

from scolio.errors import UnreadableError
from scolio.image.radiograph import WORKING_SIZE
from scolio.measurements.anatomy import Curve
from scolio.measurements.film import FilmReport
from scolio.measurements.words import capital, curve_name, film_title
from scolionode.review.case import Case
from scolionode.review.checks import ImpossibleError
from scolionode.review.marks import Draft, Marks
from scolionode.review.refetch import in_frame
from scolionode.store import drafts, reading
from scolionode.store.drafts import ANYONE
from scolionode.store.errors import Conflict
from scolionode.transport.peers import PeerError
from scolionode.web.access import needs
from scolionode.web.context import audit, current_node, current_session, study_or_404, who
from scolionode.web.sessions import Notice

_DRAFT_BYTES = 2**18
_FULL_SIZE = 8192
"""The longest side that every browser's canvas holds."""

blueprint = Blueprint("editor", __name__, url_prefix="/studies/<int:number>")


@blueprint.url_value_preprocessor
def _allow_a_draft(*_: object) -> None:
    request.max_content_length = _DRAFT_BYTES


@blueprint.get("/review")
@needs("reviewer")
def page(number: int) -> str:
    case, session = _case(number), current_session()
    audit("viewed", study=number, revision=case.report.revision)
    stored = drafts.of(current_node().store, number)
    mine, offered = (stored.get(user) for user in (session.user, ANYONE))
    draft = Draft.model_validate_json(content) if (content := mine or offered) else case.blank_draft()
    draft = draft.model_copy(update={"seen": case.digest})
    shown = [index for index, film in enumerate(case.films) if film.editable]
    urls = {
        action: url_for(f".{action}", number=number)
        for action in ("draft", "preview", "approve", "reject", "keep", "discard")
    }
    data = {
        "user": session.user,
        "token": session.token,
        "urls": urls | {"next": url_for("worklist.after", number=number)},
        "films": [_film(case, index) for index in shown],
        "first": shown.index(case.report.main_film) if case.report.main_film in shown else 0,
        "draft": draft.model_dump(),
        "answer": _answer(case, case.blank_draft()) | _answer(case, draft),
    }
    return render_template(
        "editor.html",
        study=case.study,
        report=case.report,
        data=data,
        offered=offered and Draft.model_validate_json(offered).model_dump()["films"],
        has_own=bool(mine),
        unshown=[f"One film is not shown. {film.start.reason or ''}" for film in case.films if not film.editable],
    )


@blueprint.get("/films/<int:index>/pixels")
@needs("reviewer")
def pixels(number: int, index: int) -> Response:
    """The upright film as rows of 16-bit little-endian greys."""
    case, node = _case(number), current_node()
    if request.args.get("revision", type=int) != case.report.revision:
        abort(409, "The study has a newer revision. Load the page again.")
    if index >= len(case.films) or not (frame := case.films[index].start.frame):
        abort(404, "The node has no record of this film any more.")
    try:
        decoded = node.decode(stored := case.seen.films[index], _FULL_SIZE if "full" in request.args else WORKING_SIZE)
    except PeerError as error:
        abort(502, f"The node has deleted this film, and cannot fetch it again: {error}.")
    except UnreadableError as error:
        abort(503, f"The film cannot be shown. {error}")
    audit("viewed" if stored.file else "refetched", study=number, job=stored.job)
    film = in_frame(decoded, frame) or abort(409, "This film has changed since it was measured. Load the page again.")
    greys = (film.pixels * np.float32(65535)).astype("<u2")
    return Response(greys.tobytes(), mimetype="application/octet-stream", headers={"X-Columns": str(greys.shape[1])})


@blueprint.post("/draft")
@needs("reviewer")
def draft(number: int) -> dict[str, Any]:
    """Keeps even impossible marks, which are a step on the way to possible ones."""
    case, sent = _case(number), _sent()
    _keep(case, sent)
    return _answer(case, sent)


@blueprint.post("/preview")
@needs("reviewer")
def preview(number: int) -> dict[str, Any]:
    return _answer(_case(number), _sent())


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
    """After a conflict, saves the draft as one on the revision that its author was told of."""
    _keep(_case(number), _sent())
    return {"next": url_for(".page", number=number)}


@blueprint.post("/discard")
@needs("reviewer")
def discard(number: int) -> dict[str, str]:
    drafts.discard(current_node().store, study_or_404(number).id, **who())
    return {"next": url_for(".page", number=number)}


def _sign(number: int, *, rejecting: bool) -> ResponseReturnValue:
    case, sent = _case(number), _sent()
    try:
        signing = (case.rejection if rejecting else case.approval)(sent, **who())
        current_node().sign(case.seen, signing)
    except ImpossibleError as error:
        return {"error": str(error)}, 422
    except Conflict as error:
        conflict = _conflict(_case(number), sent)
        return {"conflict": conflict, "error": None if conflict else str(error)}, 409
    assert signing.report.review
    current_session().notice = Notice(f"The last study was {signing.report.review.verdict}.")
    return {"next": url_for("worklist.after", number=number)}


def _case(number: int) -> Case:
    study = study_or_404(number)
    if study.withdrawn:
        abort(410, "This study's films have come again under another patient or study. Review them there.")
    seen = reading.snapshot(current_node().store, number)
    return (
        Case(seen, current_node().settings) if seen and seen.standing else abort(404, "This study has no report yet.")
    )


def _sent() -> Draft:
    try:
        sent = Draft.model_validate_json(request.get_data())
    except ValidationError as error:
        first = error.errors()[0]
        field = next((part for part in reversed(first["loc"]) if isinstance(part, str)), "draft")
        abort(422, f"This was not saved ({field}): {first['msg']}.")
    return sent.model_copy(update={"author": current_session().full_name})


def _keep(case: Case, sent: Draft) -> None:
    blank = sent.model_copy(update={"author": "", "seen": case.digest}) == case.blank_draft()
    drafts.save(current_node().store, case.study.id, sent.based_on, None if blank else sent.model_dump_json(), **who())


def _film(case: Case, index: int) -> dict[str, Any]:
    film = case.films[index]
    frame = film.start.frame
    assert frame
    address = url_for(".pixels", number=case.study.id, index=index, revision=case.report.revision)
    return {
        "uid": film.key,
        "shape": frame.shape,
        "kept": bool(case.seen.films[index].file),
        "pixels": address,
        "fullPixels": f"{address}&full" if max(frame.stored_shape) > max(frame.shape) else None,
        "start": Marks.of(film.start).model_dump(),
        "automated": Marks.of(film.automated).model_dump(),
    }


def _answer(case: Case, sent: Draft) -> dict[str, Any]:
    others = {
        Draft.model_validate_json(content).author
        for user, content in drafts.of(current_node().store, case.study.id).items()
        if user not in (current_session().user, ANYONE)
    }
    answer: dict[str, Any] = {
        "conflict": _conflict(case, sent),
        "others": f"Also being corrected by {', '.join(sorted(others))}." if others else None,
    }
    try:
        report = case.preview(sent)
    except ImpossibleError as error:
        return answer | {"error": str(error)}
    summary = get_template_attribute("result.html", "impression")(report)
    shown = [(film, each) for film, each in zip(report.films, case.films, strict=True) if each.editable]
    return answer | {"summary": summary, "films": {each.key: _measured(film) for film, each in shown}}


def _measured(film: FilmReport) -> dict[str, Any]:
    # Counted from the lowest, since vertebrae above C7 are not reported.
    place = {vertebra.level: n - len(film.vertebrae) for n, vertebra in enumerate(film.vertebrae)}
    curves = [{"ends": (place[c.upper_end], place[c.lower_end]), "name": _name(c)} for c in film.curves]
    return {
        "title": film_title(film),
        "curves": curves,
        "doubts": get_template_attribute("result.html", "doubts")(film),
        "numbers": get_template_attribute("result.html", "other_numbers")(film),
    }


def _name(curve: Curve) -> str:
    return f"{capital(curve_name(curve))}, apex {curve.apex}"


def _conflict(case: Case, sent: Draft) -> dict[str, Any] | None:
    report = case.report
    if case.is_current(sent):
        return None
    signed = report.review if sent.based_on != report.revision else None
    what = f"{report.author.name} has {signed.verdict}" if signed else "The node has reported anew on"
    return {"revision": report.revision, "text": f"{what} this study since you began. Your changes are kept."}
