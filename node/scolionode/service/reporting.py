"""Keeps each study's report true to its facts. An unsigned one is replaced; a signed one is only marked as outdated."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

from scolio.image.patient import Patient, patient_of
from scolio.report.assembly import ReportSettings, derive
from scolio.report.priority import priority
from scolio.report.signature import signed_content
from scolio.report.study import StudyReport
from scolionode.config.result_kinds import Kind
from scolionode.config.schema import Config
from scolionode.dicom.order import order_of
from scolionode.dicom.short_header import parsed
from scolionode.dicom.subject import subject_of
from scolionode.engine.tasks import FilmFile, Outputs, Rendered
from scolionode.engine.worker import Worker, WorkerFailure
from scolionode.service.journal import Journal
from scolionode.service.routing import routes, source_of
from scolionode.store import publishing, reading
from scolionode.store.leases import Lease
from scolionode.store.publishing import Publication, Signing
from scolionode.store.reconciling import Routes
from scolionode.store.records import Encoded, Film, Revision, Snapshot
from scolionode.store.schedule import Timing
from scolionode.store.store import Store
from scolionode.store.worklist import FIRST, Ranking

_RENDERED: tuple[Kind, ...] = ("sr", "capture", "gsps", "pdf")
_ALWAYS = ("sr", "capture")
"""The page shows the capture, and the next revision names the SR, wherever they go."""


class Reporter:
    """Its methods raise `WorkerFailure`, and `Conflict` when the study changes under them."""

    def __init__(self, config: Config, store: Store, journal: Journal, settings: ReportSettings) -> None:
        self._config, self._store, self._journal, self._settings = config, store, journal, settings

    def prepare(self, worker: Worker, seen: Snapshot) -> Publication:
        """What is to be stored and sent for the study as it is. Nothing is, yet."""
        started, publication = time.perf_counter(), self._decide(seen)
        report = publication.report or seen.standing[-1].report
        to = routes(self._config, seen.study, report, seen.films)
        derived = time.perf_counter()
        if publication.report:
            rendered = self._results(worker, seen, report, _kinds(to, _ALWAYS))
            header = publishing.main_header(seen, report)
            publication = replace(publication, note=(to and header and order_of(parsed(header)).problem) or None)
        else:
            rendered = self._results_again(worker, seen, to)
        times = {"priors": derived - started, "results": time.perf_counter() - derived}
        return replace(publication, rendered=rendered, routes=to, times=times)

    def publish(self, lease: Lease, seen: Snapshot, publication: Publication) -> None:
        publishing.publish(self._store, lease, seen, publication)
        self._journal.timed(publication.times)
        if publication.report:
            self._journal.reported(seen, publication.report, publication.note)

    def sign(self, worker: Worker, seen: Snapshot, signing: Signing) -> None:
        to = routes(self._config, seen.study, signing.report, seen.films)
        rendered = self._results(worker, seen, signing.report, _kinds(to, _ALWAYS))
        publishing.sign(self._store, seen, signing, rendered, to, Timing.of(self._config))
        self._journal.reported(seen, signing.report)

    def render(self, worker: Worker, revision: Revision, outputs: Outputs) -> Rendered:
        """A stored revision, under the patient that it named."""
        patient = patient_of(parsed(revision.film_header)) if revision.film_header else None
        films = [
            self.file_of(film, patient) if film else FilmFile(None)
            for film in reading.films_by_id(self._store, revision.films)
        ]
        seen = reading.snapshot(self._store, revision.study)
        return self._render(worker, revision.report, films, outputs, seen.earlier_films if seen else ())

    def file_of(self, film: Film, patient: Patient | None = None) -> FilmFile:
        source = source_of(self._config, film.source, film.address)
        trusted = source is not None and source.trust_orientation
        path = self._store.path(film.file)
        return FilmFile(path, None, trusted, film.forced, short_header=film.short_header, patient=patient)

    def _decide(self, seen: Snapshot) -> Publication:
        study, signed = seen.study, [each for each in seen.standing if each.report.review]
        if signed:
            return self._check_signed(seen, signed[-1]) if study.changed else Publication()
        if study.changed or not seen.standing:
            report = derive(seen.facts, seen.earlier, self._settings)
            if not _stands(seen, report):
                return Publication(report=replace(report, revision=study.revision + 1), ranking=_ranking(report))
        return Publication(ranking=None if study.review else _ranking(seen.standing[-1].report))

    def _check_signed(self, seen: Snapshot, signed: Revision) -> Publication:
        """The facts are compared first, so that no upgrade reopens a report merely by wording it anew."""
        forgotten = publishing.forgotten(self._store, signed.basis)
        basis = {key: value for key, value in signed.basis.items() if key not in forgotten}
        if basis == seen.basis or signed_content(derive(seen.facts, seen.earlier, self._settings)) == signed_content(
            signed.report
        ):
            return Publication(outdated=False)
        lost = {key for key, value in basis.items() if seen.basis.get(key) != value}
        own = {str(film.id) for film in seen.films}
        if lost & set(map(str, signed.films)):
            reason = "A film has changed since it was signed"
        elif own - set(basis):
            reason = "A film has come since it was signed"
        else:
            reason = f"An earlier visit has {'changed' if lost else 'come'} since it was signed"
        return Publication(outdated=True, ranking=Ranking(FIRST, reason), lost_support=bool(lost))

    def _results(
        self, worker: Worker, seen: Snapshot, report: StudyReport, kinds: tuple[Kind, ...]
    ) -> Sequence[Encoded]:
        films = [self.file_of(film, seen.study.patient) for film in seen.films]
        if seen.study.tries >= self._config.limits.tries and not report.review:  # Its pixels may be what fails.
            films = [replace(film, path=None) for film in films]
        outputs = Outputs(kinds, predecessor=self._predecessor(seen, report))
        return _required(self._render(worker, report, films, outputs, seen.earlier_films))

    def _results_again(self, worker: Worker, seen: Snapshot, to: Routes) -> Sequence[Encoded]:
        """Those of the standing revision that a destination is to get, and whose files have expired or are damaged."""
        revision, needed = seen.standing[-1], set[str]()
        for name, kinds in to.items():
            states = {each.result.id: each.state for each in revision.deliveries if each.destination == name}
            results = [each for each in revision.results if each.standing and each.kind in kinds]
            unsent = (each for each in results if seen.study.resend or states.get(each.id) != "delivered")
            needed |= {each.kind for each in unsent if not self._store.intact(each)}
            if seen.study.resend or not states:
                needed |= set(kinds) - {each.kind for each in results}
        if not (missing := _kinds({}, needed)):
            return ()
        rendered = self.render(worker, revision, Outputs(missing, predecessor=self._predecessor(seen, revision.report)))
        return rendered.results if missing == ("gsps",) else _required(rendered)  # A refusal has no lines.

    def _render(
        self, worker: Worker, report: StudyReport, films: Sequence[FilmFile], outputs: Outputs, earlier: Sequence[Film]
    ) -> Rendered:
        prior = report.comparison.prior if report.comparison and not report.comparison.reason else None
        if compared := next((film for film in earlier if film.facts.reference == prior), None):
            outputs = replace(outputs, earlier=self.file_of(compared), earlier_film=compared.facts.current)
        with worker.allowing(len(films) + bool(compared)):
            return worker.stages.render(report, films, outputs)

    def _predecessor(self, seen: Snapshot, report: StudyReport) -> bytes | None:
        return reading.last_header(self._store, seen.study.id, report.revision) if report.revision > 1 else None


def _stands(seen: Snapshot, report: StudyReport) -> bool:
    """Whether the study's one standing revision is this report, of these films, under this patient and order."""
    if len(seen.standing) != 1 or (revision := seen.standing[0]).films != tuple(film.id for film in seen.films):
        return False
    headers = revision.film_header, publishing.main_header(seen, report)
    then, now = (each and (subject_of(parsed(each)).to_json_dict(), order_of(parsed(each))) for each in headers)
    return then == now and replace(report, revision=revision.number).to_dict() == revision.report.to_dict()


def _ranking(report: StudyReport) -> Ranking:
    found = priority(report)
    return Ranking(found.weight, found.reason)


def _kinds(to: Routes, also: Iterable[str]) -> tuple[Kind, ...]:
    wanted = {*also, *(kind for kinds in to.values() for kind in kinds)}
    return tuple(kind for kind in _RENDERED if kind in wanted)


def _required(rendered: Rendered) -> Sequence[Encoded]:
    if rendered.problem or not rendered.results:
        raise WorkerFailure("error", "The results could not be made.")
    return rendered.results
