"""From a study's files to its report and outputs, with nothing stored: for the commands and the page's upload."""

import threading
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from scolio.followup.facts import facts_of
from scolio.measurements.film import FilmReport
from scolio.report.assembly import ReportSettings, compared_film, derive
from scolio.report.template import TemplateError
from scolionode.config.fields import ConfigError
from scolionode.config.schema import Config
from scolionode.config.template import load_template
from scolionode.engine.tasks import FilmFile, Measured, Outcome, Outputs, Rendered, Setup, StudyFiles
from scolionode.engine.worker import Worker, WorkerFailure

_SECONDS_A_FILM = 300


def setup_of(config: Config) -> Setup:
    """Raises `ConfigError`."""
    try:
        template = load_template(config.impression_template) if config.impression_template else None
    except TemplateError as error:
        raise ConfigError(f"impression_template: {error}") from None
    if config.pdf.font:
        from scolionode.outputs.typefaces import font_problem  # Most nodes never need its libraries here.

        if problem := font_problem(config.pdf.font):
            raise ConfigError(f"pdf.font: {problem}")
    station, report = config.listen.ae_title, ReportSettings(template, config.follow_up.threshold)
    words = config.selection.vocabulary
    return Setup(config.model, config.runtime, config.threads, station, config.pdf.font, config.logging, report, words)


def report_studies(setup: Setup, studies: Iterable[StudyFiles], workers: int = 1) -> Generator[Outcome, None, None]:
    """The outcomes in order, with a few made ahead. Close it to end its processes early. Raises `ModelError`."""
    idle = [Worker(setup, _SECONDS_A_FILM) for _ in range(workers)]
    everyone, mine = list(idle), threading.local()
    ahead: deque[Future[Outcome]] = deque()
    with ThreadPoolExecutor(workers, initializer=lambda: setattr(mine, "worker", idle.pop())) as threads:
        try:
            for study in studies:
                ahead.append(threads.submit(lambda each: report_study(mine.worker, each), study))
                if len(ahead) > 2 * workers:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            for worker in everyone:
                worker.close()


def report_study(worker: Worker, study: StudyFiles) -> Outcome:
    """A film that crashes or hangs the worker is `failed`, and costs no other. Raises `ModelError`."""
    films, measured = zip(*(_measure(worker, film) for film in study.films), strict=True)
    headers = tuple(each.header for each in measured)
    facts = facts_of([each.film for each in measured], headers)
    others = study.others.result() if isinstance(study.others, Future) else study.others
    report, rendered = derive(facts, others, worker.setup.report), Rendered()
    if study.outputs != Outputs():
        named = [replace(film, patient=facts.filing.patient) for film in films]
        earlier = compared_film(report, others)
        path = earlier and earlier.source
        file = FilmFile(Path(path), trust_orientation=films[0].trust_orientation) if path else None
        try:
            with worker.allowing(len(films)):
                rendered = worker.stages.render(
                    report, named, replace(study.outputs, earlier=file, earlier_film=earlier)
                )
        except WorkerFailure as failure:
            rendered = Rendered(radiographs=(None,) * len(films), problem=str(failure))
    return Outcome(**vars(rendered), report=report, facts=facts, headers=headers)


def _measure(worker: Worker, film: FilmFile) -> tuple[FilmFile, Measured]:
    try:
        return film, worker.stages.measure(film)
    except WorkerFailure as failure:
        if film.failure:
            return film, Measured(_failed(film, film.failure, worker.load().model_version))
        return _measure(worker, replace(film, failure=_cause(failure)))


def _cause(failure: WorkerFailure) -> tuple[str, str]:
    return "internal-error" if failure.code == "error" else "unreadable", str(failure)


def _failed(film: FilmFile, cause: tuple[str, str], version: str) -> FilmReport:
    return FilmReport(source=film.source, model_version=version, status="failed", reason_code=cause[0], reason=cause[1])
