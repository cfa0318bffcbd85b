"""What the editor's template and script are given about a study and a draft."""

from dataclasses import asdict, dataclass
from typing import Any

from flask import get_template_attribute, url_for

from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.words import capital, curve_name, film_title
from scolionode.review.case import Case
from scolionode.review.checks import RULER_FACTOR, ImpossibleError
from scolionode.review.corrections import Versions
from scolionode.review.draft import Draft
from scolionode.review.earlier import EarlierFilm, earlier_films
from scolionode.review.marks import Marks
from scolionode.review.points import POINT_SETS
from scolionode.store import drafts
from scolionode.store.reading import digest_of
from scolionode.store.records import Film
from scolionode.web.context import current_node, current_session

NAMELESS = "Signing needs your name. Ask the admin to add full_name to your login."
_ACTIONS = ("page", "following", "draft", "preview", "approve", "reject", "keep", "discard", "decline")


@dataclass(frozen=True)
class StoredDrafts:
    """A study's, as the signed-in user sees them."""

    own: Draft | None
    own_content: str | None
    offered: Draft | None
    """Lines that were moved in a viewer."""
    other_authors: list[str]

    @classmethod
    def of(cls, case: Case) -> "StoredDrafts":
        contents, user = drafts.of(current_node().store, case.study.id), current_session().user
        found = {owner: Draft.from_stored(content) for owner, content in contents.items()}
        own, offered = found.pop(user, None), found.pop(drafts.ANYONE, None)
        return cls(own, contents.get(user), offered, sorted({each.author for each in found.values()}))


def page_content(case: Case, stored: StoredDrafts) -> dict[str, Any]:
    """A stored draft is carried over to the study as it is now, so the page always shows what would be signed."""
    session, number, found = current_session(), case.study.id, stored.own or stored.offered
    draft = case.carried_over(found) if found else case.blank_draft()
    shown = [index for index, film in enumerate(case.films) if film.editable]
    urls = {action: url_for(f".{action}", number=number) for action in _ACTIONS}
    first = next((at for at in (case.proposed.main_film, case.proposed.lateral_film) if at in shown), None)
    data = {
        "id": number,
        "user": session.user,
        "token": session.token,
        "maySign": bool(session.full_name),
        "urls": urls | {"worklist": url_for("worklist.waiting")},
        "films": [_film(number, case.seen.films[index], case.films[index]) for index in shown],
        "earlier": {view: _earlier(number, film) for view, film in earlier_films(case).items()},
        "first": 0 if first is None else shown.index(first),
        "pointSets": [asdict(each) | {"places": list(each.places.items())} for each in POINT_SETS],
        "rulerFactor": RULER_FACTOR,
        "draft": draft.model_dump(),
        "offered": stored.offered and case.carried_over(stored.offered).model_dump()["films"],
        "answer": (answer(case, stored, case.blank_draft()) if found else {}) | answer(case, stored, draft),
    }
    return {
        "study": case.study,
        "report": case.report,
        "data": data,
        "point_sets": POINT_SETS,
        "has_own": bool(stored.own),
        "news": _news(case, stored.own) if stored.own and not case.is_current(stored.own) else None,
        "moved": not case.report.review and any(film.person for film in case.seen.facts.films),
        "nameless": None if session.full_name else NAMELESS,
        "unshown": [film.start.reason or "" for film in case.films if not film.editable],
    }


def answer(case: Case, stored: StoredDrafts, draft: Draft) -> dict[str, Any]:
    """What the draft measures, or why it cannot be signed."""
    others = ", ".join(stored.other_authors)
    found = {"conflict": conflict(case, stored, draft), "others": others and f"Also being corrected by {others}."}
    try:
        report = case.preview(draft)
    except ImpossibleError as error:
        return found | {"error": str(error)}
    shown = [(film, each) for film, each in zip(report.films, case.films, strict=True) if each.editable]
    return found | {
        "summary": get_template_attribute("result.html", "impression")(report),
        "rejected": report.rejected,
        "films": {each.key: _measured(film) for film, each in shown},
    }


def conflict(case: Case, stored: StoredDrafts, draft: Draft) -> dict[str, Any] | None:
    if not draft.may_replace(stored.own):
        return {"window": True, "text": "You have changed this study in another window."}
    return None if case.is_current(draft) else {"revision": case.report.revision, "text": _news(case, draft)}


def frame_key(frame: Frame) -> str:
    """It changes when marks that were made on the film would no longer fit it."""
    return digest_of(frame.to_stored, frame.shape)[:12]


def _news(case: Case, draft: Draft) -> str:
    report = case.report
    signed = report.review if draft.based_on != report.revision else None
    what = f"{report.author.name} has {signed.verdict}" if signed else "The node has reported anew on"
    return f"{what} this study since you began."


def _picture(number: int, stored: Film, frame: Frame) -> dict[str, Any]:
    address = url_for(".pixels", number=number, film=stored.id, frame=frame_key(frame))
    return {
        "shape": frame.shape,
        "kept": bool(stored.file),
        "pixels": address,
        "fullPixels": f"{address}&full" if max(frame.stored_shape) > max(frame.shape) else None,
    }


def _film(number: int, stored: Film, film: Versions) -> dict[str, Any]:
    return _picture(number, stored, film.frame) | {
        "key": film.key,
        "spacing": film.frame.patient_spacing or film.frame.spacing,
        "rejection": film.rejection,
        "start": film.marks.model_dump(),
        "automated": Marks.of(film.automated).model_dump(),
    }


def _earlier(number: int, film: EarlierFilm) -> dict[str, Any]:
    assert film.report.frame
    title = f"Earlier: {film.day}, {film_title(film.report).lower()}"
    return _picture(number, film.stored, film.report.frame) | {
        "title": title,
        "marks": Marks.of(film.report).model_dump(),
    }


def _measured(film: FilmReport) -> dict[str, Any]:
    # Counted from the lowest, since vertebrae above C7 are not reported.
    place = {vertebra.level: n - len(film.vertebrae) for n, vertebra in enumerate(film.vertebrae)}
    curves = [
        {
            "ends": (place[each.upper_end], place[each.lower_end]),
            "name": f"{capital(curve_name(each))}, apex {each.apex}",
        }
        for each in film.curves
    ]
    return {
        "title": film_title(film),
        "curves": curves,
        "refusal": get_template_attribute("editor_parts.html", "refusal")(film),
        "numbers": get_template_attribute("editor_parts.html", "numbers")(film),
    }
