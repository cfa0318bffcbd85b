"""Lists of studies: the worklist, a search, a link from the PACS, a patient's visits, and the quality table."""

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from scolio.report.study import StudyReport
from scolionode.monitoring.quality import Quality
from scolionode.store import reading, worklist
from scolionode.store.records import Study
from scolionode.store.worklist import MOST_COUNTED
from scolionode.web.context import audit, current_node, current_session, is_refresh, study_or_404
from scolionode.web.plots import trend_of

PAGE_SIZE = 50
_LAST_PAGE = 10**6

blueprint = Blueprint("worklist", __name__)


def address_of(study: Study) -> str:
    """The editor where there is something to review, and the user may. Otherwise the report."""
    reviewing = study.review == "open" and current_session().may("reviewer")
    return url_for("editor.page" if reviewing else "studies.report", number=study.id)


@blueprint.get("/worklist")
def waiting() -> str:
    store, text = current_node().store, request.args.get("search", "").strip()[:200]
    page = min(max(request.args.get("page", 1, type=int), 1), _LAST_PAGE)
    span, everything = (PAGE_SIZE + 1, PAGE_SIZE * (page - 1)), bool(text) or "all" in request.args
    studies = worklist.search(store, text, *span) if everything else worklist.waiting(store, *span)
    count = worklist.count(store)
    return render_template(
        "worklist.html",
        rows=_rows(studies[:PAGE_SIZE]),
        count=f"{count:,}{'+' * (count == MOST_COUNTED)}",
        text=text,
        everything=everything,
        page=page,
        more=len(studies) > PAGE_SIZE,
    )


@blueprint.get("/worklist/after/<int:number>")
def after(number: int) -> ResponseReturnValue:
    following = worklist.after(current_node().store, study_or_404(number), current_session().user)
    return redirect(address_of(study_or_404(following)) if following else url_for(".waiting"), 303)


@blueprint.get("/link")
def link() -> ResponseReturnValue:
    accession, study_uid = (request.args.get(key, "").strip() for key in ("accession", "study"))
    if not accession and not study_uid:
        abort(400, "A link needs an accession number or a Study Instance UID: /link?accession=... or /link?study=...")
    studies = worklist.linked(current_node().store, accession, study_uid, PAGE_SIZE)
    if not studies:
        abort(404, "The node has no report of this study. It may still be measuring it, or was not sent its films.")
    if len(studies) == 1:
        return redirect(address_of(studies[0]), 303)
    return render_template("linked.html", rows=_rows(studies))


@blueprint.get("/studies/<int:number>/visits")
def visits(number: int) -> str:
    study = study_or_404(number)
    rows = _rows(worklist.visits(current_node().store, study, PAGE_SIZE))
    return render_template("visits.html", study=study, rows=rows, trend=trend_of(rows))


@blueprint.get("/quality")
def quality() -> str:
    return render_template("quality.html", tallies=Quality(current_node().store).tallies)


def _rows(studies: list[Study]) -> list[tuple[Study, StudyReport]]:
    if not is_refresh():
        audit("listed", studies=[study.id for study in studies])
    reports = reading.reports(current_node().store, [study.id for study in studies])
    return [(study, reports[study.id]) for study in studies if study.id in reports]
