"""Lists of studies: the worklist, a search, a link from the PACS, a patient's visits, and the quality table."""

from collections import Counter

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from scolio.followup.history import History
from scolio.followup.identity import real_id
from scolio.report.assembly import derive
from scolio.report.study import StudyReport
from scolionode.monitoring.quality import Quality
from scolionode.store import reading, worklist
from scolionode.store.records import Study
from scolionode.store.worklist import MOST_COUNTED
from scolionode.web.context import audit, current_node, current_session, is_refresh, study_or_404
from scolionode.web.paging import PAGE_SIZE, Page, typed_search

Row = tuple[Study, StudyReport]

blueprint = Blueprint("worklist", __name__)


def address_of(study: Study) -> str:
    """The editor where there is something to review, and the user may. Otherwise the report."""
    reviewing = study.review == "open" and current_session().may("reviewer")
    return url_for("editor.page" if reviewing else "studies.report", number=study.id)


@blueprint.get("/worklist")
def waiting() -> str:
    store, text = current_node().store, typed_search()
    everything = bool(text) or "all" in request.args
    page = Page.of(lambda *span: worklist.search(store, text, *span) if everything else worklist.waiting(store, *span))
    count = worklist.count(store)
    return render_template(
        "worklist.html",
        page=page,
        rows=_rows(page.rows),
        count=f"{count:,}{'+' * (count == MOST_COUNTED)}",
        text=text,
        everything=everything,
    )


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
    """The patient's page."""
    study = study_or_404(number)
    under_id = worklist.under_id(current_node().store, study)
    rows = _rows([each for each, match in under_id if match][:PAGE_SIZE])
    measured = [row for row in rows if not row[1].rejected and (row[1].main or row[1].lateral) and row[0].filing.day]
    latest = max(measured, key=lambda row: (row[0].filing.day, row[1].main is not None), default=None)
    return render_template(
        "visits.html",
        study=rows[0][0] if rows else study,
        rows=rows,
        latest=latest,
        history=latest and _history(latest[0], [each for each, _ in rows]),
        nameless=not real_id(study.patient),
        others=Counter(match.reason for _, match in under_id if not match),
    )


@blueprint.get("/quality")
def quality() -> str:
    return render_template("quality.html", tallies=Quality(current_node().store).tallies)


def _history(latest: Study, visits: list[Study]) -> History | None:
    """Of these visits alone, and from the facts: a signed report may still quote a film that proved another's."""
    node, filings = current_node(), {each.filing for each in visits}
    if (seen := reading.snapshot(node.store, latest.id)) is None:
        return None
    return derive(seen.facts, [each for each in seen.earlier if each.filing in filings], node.settings).history


def _rows(studies: list[Study]) -> list[Row]:
    if not is_refresh():
        audit("listed", studies=[study.id for study in studies])
    reports = reading.reports(current_node().store, [study.id for study in studies])
    return [(study, reports[study.id]) for study in studies if study.id in reports]
