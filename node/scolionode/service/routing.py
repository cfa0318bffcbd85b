"""Whose a film counts as, and where the results of its study go."""

from collections.abc import Sequence

from scolio.report.study import StudyReport
from scolionode.config.peers import Destination, Source
from scolionode.config.schema import Config
from scolionode.store.reconciling import Routes
from scolionode.store.records import Film, Study


def source_of(config: Config, ae_title: str, address: str) -> Source | None:
    """A source that has been renamed or removed needs no routing, as long as there is one site."""
    if source := config.source(ae_title, address):
        return source
    if any(each.send_to for each in config.sources):
        return None
    return Source(
        ae_title=ae_title or "UNKNOWN", trust_orientation=all(each.trust_orientation for each in config.sources)
    )


def destinations_of(config: Config, study: Study) -> tuple[Destination, ...]:
    """Where its sender has left the configuration, another source of the same site says."""
    source = source_of(config, study.source, study.address)
    source = source or next((each for each in config.sources if each.site == study.site), None)
    return config.destinations_of(source) if source else ()


def routes(config: Config, study: Study, report: StudyReport, films: Sequence[Film]) -> Routes:
    if not (study.routed or report.review):
        return {}
    return {each.name: each.results for each in destinations_of(config, study) if _gets(each, report, films)}


def _gets(destination: Destination, report: StudyReport, films: Sequence[Film]) -> bool:
    """An admin who tries a film that was skipped learns of a refusal on the page, and the PACS is spared it."""
    if report.review:
        return True
    measured = any(film.status == "measured" for film in report.films)
    told = destination.refusals and not all(film.forced for film in films)
    return not destination.reviewed_only and (measured or told)
