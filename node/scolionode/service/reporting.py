"""Makes a stored study's next revision, by the model or by a person, and queues its results."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from scolio.followup.facts import facts_of
from scolio.report.assembly import derive
from scolio.report.study import StudyReport
from scolionode.config.peers import Destination, Source
from scolionode.config.schema import Config
from scolionode.dicom.identity import KINDS, VERSION, derived_uid
from scolionode.dicom.short_header import parsed
from scolionode.engine.journal import Journal
from scolionode.engine.tasks import FilmFile, Outputs, Rendered
from scolionode.engine.worker import Worker, WorkerFailure
from scolionode.store import Conflict, Job, Revision, Spool, Study
from scolionode.store.records import ResultKind
from scolionode.store.revisions import Closing, Publication

SEARCH_PAUSES = (60, 300, 1800, 3 * 3600, 12 * 3600, 24 * 3600)
"""Seconds before each further search for priors, while they fail."""

_log = logging.getLogger(__name__)


class Reporter:
    """Its methods raise `WorkerFailure`, and `Conflict` when the study changes under them."""

    def __init__(self, config: Config, spool: Spool, journal: Journal) -> None:
        self._config, self._spool, self._journal = config, spool, journal

    def source(self, job: Job) -> Source | None:
        """A source that was renamed while its films waited needs no routing, as long as there is one site."""
        sources = self._config.sources
        if source := self._config.source(job.source, job.address):
            return source
        if any(each.send_to for each in sources):
            return None
        return Source(ae_title=job.source, trust_orientation=all(each.trust_orientation for each in sources))

    def film(self, job: Job) -> FilmFile:
        source = self.source(job)
        trusted = source is not None and source.trust_orientation
        return FilmFile(self._spool.files.film(job.id), None, trusted, job.anyway, short_header=job.heading)

    def report(self, worker: Worker, study: Study, jobs: Sequence[Job]) -> None:
        facts = facts_of(
            [job.model_film for job in jobs if job.model_film],
            [(job.heading and parsed(job.heading)) or None for job in jobs],
        )
        report = replace(derive(facts, (), worker.setup.report), revision=study.revision + 1)
        self._spool.publish(study, self._rendered(worker, study, jobs, report), Closing(gathering=self._config.studies))
        self._journal.reported(study, report, jobs, {})

    def render(self, worker: Worker, revision: Revision, wanted: Outputs) -> Rendered:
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

    def _rendered(self, worker: Worker, study: Study, jobs: Sequence[Job], report: StudyReport) -> Publication:
        silent = all(job.silent for job in jobs)
        destinations = () if silent else self._destinations(jobs[-1])
        routes = {each.name: each.results for each in destinations if _gets(each, report, jobs)}
        # The page shows the capture, and the next revision names the SR, wherever they go.
        kinds: set[ResultKind] = {*KINDS[:2], *(kind for each in routes.values() for kind in each)}
        wanted = Outputs(tuple(kind for kind in kinds if kind != "hl7"))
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


def _gets(destination: Destination, report: StudyReport, jobs: Sequence[Job]) -> bool:
    """An admin who tries a film that was passed over learns of a refusal on the page, and the PACS is spared it."""
    if report.review:
        return True
    measured = any(film.status == "measured" for film in report.films)
    told = destination.refusals and not all(job.anyway for job in jobs)
    return not destination.reviewed_only and (measured or told)


def _images(revision: Revision) -> list[tuple[str, str]]:
    return [
        (film.uid or "", digest) for film, digest in zip(revision.report.films, revision.image_digests, strict=True)
    ]
