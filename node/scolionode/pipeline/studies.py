"""From a study's files to its report and outputs, with nothing stored: for the commands and the page's upload."""

import threading
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from scolio.impression_template import TemplateError, load_template
from scolio.measurements.film import FilmReport
from scolio.measurements.film_assessment import assessment_of
from scolio.study import assemble
from scolionode.config.fields import ConfigError
from scolionode.config.schema import Config
from scolionode.pipeline.tasks import Film, Measured, Outcome, Rendered, Setup, Study, Wanted
from scolionode.pipeline.worker import Worker, WorkerFailure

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
    station, font, threshold = config.listen.ae_title, config.pdf.font, config.follow_up.threshold
    return Setup(config.model, config.runtime, config.threads, station, font, config.logging, template, threshold)


def report_studies(setup: Setup, studies: Iterable[Study], workers: int = 1) -> Generator[Outcome, None, None]:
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


def report_study(worker: Worker, study: Study) -> Outcome:
    """A film that crashes or hangs the worker is `failed`, and costs no other. Raises `ModelError`."""
    films, measured = zip(*(_measure(worker, film) for film in study.films), strict=True)
    reports = [_whole_only(each.film) if study.whole_only else each.film for each in measured]
    priors = study.priors.result() if isinstance(study.priors, Future) else study.priors
    report, rendered = None, Rendered()
    try:
        report = worker.stages.compose(films, reports, priors)
        if study.wanted != Wanted():
            rendered = worker.stages.render(report, films, study.wanted)
    except WorkerFailure as failure:
        rendered = Rendered(radiographs=(None,) * len(films), problem=str(failure))
        if report is None:
            version = worker.load().model_version
            report = assemble([_failed(film, _cause(failure), version) for film in films], version)
    return Outcome(**vars(rendered), report=report, headers=tuple(each.header for each in measured))


def _measure(worker: Worker, film: Film) -> tuple[Film, Measured]:
    try:
        return film, worker.stages.measure(film)
    except WorkerFailure as failure:
        if film.failure:
            return film, Measured(_failed(film, film.failure, worker.load().model_version))
        return _measure(worker, replace(film, failure=_cause(failure)))


def _cause(failure: WorkerFailure) -> tuple[str, str]:
    return "internal-error" if failure.code == "error" else "unreadable", str(failure)


def _failed(film: Film, cause: tuple[str, str], version: str) -> FilmReport:
    return FilmReport(source=film.source, model_version=version, status="failed", reason_code=cause[0], reason=cause[1])


def _whole_only(film: FilmReport) -> FilmReport:
    whole = assessment_of(film, whole_only=True)
    if film.status != "measured" or whole.status == "measured":
        return film
    kept = {key: getattr(film, key) for key in ("source", "uid", "model_version", "runtime", "conditions", "frame")}
    return FilmReport(status="refused", reason=whole.reason, reason_code=whole.reason_code, **kept)
