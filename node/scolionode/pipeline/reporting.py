"""Makes a stored study's next revision, by the model or by a person, and queues its results."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from typing import Any

from pydicom import dcmread

from scolio.followup.comparison import Reference
from scolio.image.header import read_header
from scolio.measurements.film import FilmReport
from scolio.study import Author, Review, StudyReport
from scolionode.config.peers import Destination, Source
from scolionode.config.schema import Config
from scolionode.dicom.identity import KINDS, VERSION, derived_uid
from scolionode.pipeline.journal import Journal
from scolionode.pipeline.priors.search import Pending, Priors, PriorSearch
from scolionode.pipeline.tasks import Film, Rendered, Wanted
from scolionode.pipeline.worker import Worker, WorkerFailure
from scolionode.spool import Conflict, Job, Revision, Spool, Study
from scolionode.spool.records import ResultKind
from scolionode.spool.revisions import Closing, Publication

SEARCH_PAUSES = (60, 300, 1800, 3 * 3600, 12 * 3600, 24 * 3600)
"""Seconds before each further search for priors, while they fail."""

_log = logging.getLogger(__name__)


class Reporter:
    """Its methods raise `WorkerFailure`, and `Conflict` when the study changes under them."""

    def __init__(self, config: Config, spool: Spool, journal: Journal, priors: PriorSearch) -> None:
        self._config, self._spool, self._journal, self._priors = config, spool, journal, priors

    def source(self, job: Job) -> Source | None:
        """A source that was renamed while its films waited needs no routing, as long as there is one site."""
        sources = self._config.sources
        if source := self._config.source(job.source, job.address):
            return source
        if any(each.send_to for each in sources):
            return None
        return Source(ae_title=job.source, trust_orientation=all(each.trust_orientation for each in sources))

    def film(self, job: Job) -> Film:
        source = self.source(job)
        trusted = source is not None and source.trust_orientation
        return Film(self._spool.files.film(job.id), None, trusted, job.anyway, heading=job.heading)

    def search(self, study: Study, job: Job) -> Pending:
        """Begins to look for the study's priors."""
        if self._config.follow_up.enabled:
            try:
                header = dcmread(BytesIO(job.heading)) if job.heading else read_header(self._spool.files.film(job.id))
                return self._priors.start(header, (each.name for each in self._destinations(job)), study)
            except Exception:  # A header that cannot be parsed must not hold up the queue.
                _log.exception("The search for priors could not start")
                return Pending(problem="the film's header could not be read")
        return Pending()

    def report(self, worker: Worker, study: Study, jobs: Sequence[Job], search: Pending | None = None) -> None:
        """The model's turn. What a person has reviewed stays, for as long as the film itself is the same."""
        current, signed = self._spool.revision(study.id), self._spool.last_reviewed(study.id)
        reviewed = dict(zip(_images(signed), signed.report.films, strict=True)) if signed else {}
        images = [(job.sop_instance_uid, job.image_digest) for job in jobs]
        reports = [reviewed.get(image) or job.model_film for image, job in zip(images, jobs, strict=True)]
        films, measured = list(map(self.film, jobs)), [each for each in reports if each]
        started = time.perf_counter()
        priors = self._found(study, jobs, measured, search)
        searched = time.perf_counter()
        closing = replace(_closing(study, priors), gathering=self._config.studies)
        report = _composed(worker, films, measured, priors, current)
        if current and _loses_comparison(report, current, priors) and images == _images(current):
            return self._spool.pass_over(study, closing)  # A new model's angles wait for the next search.
        if signed and images == _images(signed) and report.comparison in (signed.report.comparison, None):
            report = signed.report
        same = current and not study.withdrawn and current.fingerprint == self._fingerprint(jobs)
        repeat = current and same and replace(report, revision=current.number).to_dict() == current.report.to_dict()
        report = replace(report, revision=study.revision + (not repeat))
        publication = self._rendered(worker, study, jobs, report)
        times = {"priors": searched - started, "results": time.perf_counter() - searched}
        self._spool.publish(study, publication, replace(closing, times=times))
        self._journal.reported(study, report, jobs, times)

    def sign(
        self,
        worker: Worker,
        study_id: int,
        based_on: int,
        reports: Sequence[FilmReport],
        author: Author,
        review: Review,
    ) -> StudyReport:
        """A person's turn. Films that keep their marks keep the comparison that the person saw."""
        study, base = self._spool.study(study_id), self._spool.revision(study_id)
        if not study or not base or base.number != based_on or study.revision != based_on:
            raise Conflict("The study has a newer revision.")
        if not base.fingerprint:
            raise Conflict("The study was measured by an older scolionode. Measure it again first.")
        jobs = [
            replace(job, image_digest=digest) for job, digest in zip(self._jobs(base), base.image_digests, strict=True)
        ]
        untouched = list(map(_marks, reports)) == list(map(_marks, base.report.films))
        priors = Priors() if untouched else self._found(study, jobs, reports)
        films, details = list(map(self.film, jobs)), {"revision": based_on + 1, "author": author, "review": review}
        if untouched:
            report = worker.stages.compose(films, reports, (), base.report.comparison, **details)
        else:
            report = _composed(worker, films, reports, priors, base, **details)
        self._spool.publish(study, self._rendered(worker, study, jobs, report))
        if again := _closing(study, priors).again:
            self._spool.revise(study.id, again)
        self._journal.reported(study, report, jobs, {})
        return report

    def render(self, worker: Worker, revision: Revision, wanted: Wanted) -> Rendered:
        return worker.stages.render(revision.report, list(map(self.film, self._jobs(revision))), wanted)

    def _jobs(self, revision: Revision) -> list[Job]:
        """Where a film's file has been deleted, a later copy of the same image serves."""
        copies = {(job.sop_instance_uid, job.image_digest): job for job in self._spool.films(revision.study)}
        jobs = []
        for number, image in zip(revision.jobs, _images(revision), strict=True):
            job = self._spool.job(number)
            if not (job := job if job and job.has_film else copies.get(image, job)):
                raise Conflict("The record of one of the study's films has been deleted.")
            jobs.append(job)
        return jobs

    def _found(
        self, study: Study, jobs: Sequence[Job], reports: Sequence[FilmReport], search: Pending | None = None
    ) -> Priors:
        frontal = (
            job for job, film in zip(jobs, reports, strict=True) if (film.status, film.view) == ("measured", "frontal")
        )
        job = next(frontal, None)
        return (search or self.search(study, job)).wait() if job else Priors()

    def _rendered(self, worker: Worker, study: Study, jobs: Sequence[Job], report: StudyReport) -> Publication:
        silent = all(job.silent for job in jobs)
        destinations = () if silent else self._destinations(jobs[-1])
        routes = {each.name: each.results for each in destinations if _gets(each, report, jobs)}
        # The page shows the capture, and the next revision names the SR, wherever they go.
        kinds: set[ResultKind] = {*KINDS[:2], *(kind for each in routes.values() for kind in each)}
        withdrawing = [name for name, each in routes.items() if "rejection-note" in each]
        superseded = tuple(
            Reference(study.study_uid, each.series_uid, each.sop_class_uid, each.sop_instance_uid)
            for each in self._spool.superseded(study.id, report, withdrawing)
            if each.kind not in ("hl7", "rejection-note")
        )
        last, signed = self._spool.revision(study.id, report.revision - 1), self._spool.last_reviewed(study.id)
        wanted = Wanted(
            tuple(kinds),
            predecessor=last.stored_heading if last else None,
            superseded=superseded,
            reviewed_before=bool(signed and signed.number < report.revision),
        )
        rendered = worker.stages.render(report, list(map(self.film, jobs)), wanted)
        if rendered.problem or not rendered.results:
            raise WorkerFailure("error", "The results could not be made.")
        return Publication(
            report=report,
            jobs=jobs,
            fingerprint=self._fingerprint(jobs),
            results=rendered.results,
            routes=routes,
            spared=[each.name for each in self._config.destinations if each.reviewed_only and not report.review],
            listed=not silent,
        )

    def _destinations(self, job: Job) -> tuple[Destination, ...]:
        source = self.source(job)
        return self._config.destinations_of(source) if source else ()

    def _fingerprint(self, jobs: Sequence[Job]) -> str:
        return derived_uid(VERSION, self._config.listen.ae_title, [(job.heading, job.image_digest) for job in jobs])


def _composed(
    worker: Worker,
    films: Sequence[Film],
    reports: Sequence[FilmReport],
    priors: Priors,
    current: Revision | None,
    **details: Any,
) -> StudyReport:
    """After a failed search, a main film whose marks are the same keeps its comparison."""
    report = worker.stages.compose(films, reports, priors.reports, **details)
    if current and _loses_comparison(report, current, priors) and _main_marks(report) == _main_marks(current.report):
        return worker.stages.compose(films, reports, (), current.report.comparison, **details)
    return report


def _loses_comparison(report: StudyReport, current: Revision, priors: Priors) -> bool:
    return bool(priors.problem and current.report.comparison and not report.comparison)


def _gets(destination: Destination, report: StudyReport, jobs: Sequence[Job]) -> bool:
    """An admin who tries a film that was passed over learns of a refusal on the page, and the PACS is spared it."""
    if report.review:
        return True
    measured = any(film.status == "measured" for film in report.films)
    told = destination.refusals and not all(job.anyway for job in jobs)
    return not destination.reviewed_only and (measured or told)


def _closing(study: Study, priors: Priors) -> Closing:
    note = priors.problem and f"Earlier reports may have been missed: {priors.problem}."
    again = priors.retry and study.searches < len(SEARCH_PAUSES)
    return Closing(note, again=SEARCH_PAUSES[study.searches] if again else None)


def _images(revision: Revision) -> list[tuple[str, str]]:
    return [
        (film.uid or "", digest) for film, digest in zip(revision.report.films, revision.image_digests, strict=True)
    ]


def _marks(film: FilmReport) -> object:
    """All of a film that a comparison depends on."""
    angles = [(curve.upper_end, curve.lower_end, curve.cobb) for curve in film.curves]
    plates = [(vertebra.level, vertebra.corners) for vertebra in film.vertebrae]
    return film.status, film.view, film.posture, film.frame, film.max_cobb, angles, plates


def _main_marks(report: StudyReport) -> object:
    return None if report.main_film is None else _marks(report.films[report.main_film])
