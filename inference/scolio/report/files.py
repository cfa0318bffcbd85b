"""From files to the facts of their study. The node's workers and `scolio.report` both come this way."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, cast

from pydicom import Dataset

from scolio.errors import UnreadableError
from scolio.followup.facts import facts_of
from scolio.followup.identity import contradict
from scolio.image.own_results import is_own_result
from scolio.image.patient import patient_of
from scolio.image.radiograph import Radiograph
from scolio.image.reading import Source, read_with_header
from scolio.image.streams import unpacked
from scolio.image.values import text
from scolio.image.vocabulary import SHIPPED, Vocabulary
from scolio.measurements.film import FilmReport
from scolio.report.assembly import derive
from scolio.report.model import Model
from scolio.report.study import StudyReport

_OWN_RESULT = "This is one of scolionode's own results, not a film."


@dataclass(frozen=True)
class Examined:
    film: FilmReport
    header: Dataset | None = None
    """None for a picture, and for a file that could not be decoded."""
    radiograph: Radiograph | None = None
    decoding_seconds: float = 0.0


def examine(
    source: Source,
    model: Model,
    measure: Callable[[Radiograph], FilmReport],
    *,
    trust_orientation: bool = True,
    vocabulary: Vocabulary = SHIPPED,
) -> Examined:
    """Decodes a film, and has `measure` report it. One that cannot be decoded is `failed`."""
    started = time.perf_counter()
    try:
        header, radiograph = read_with_header(source, trust_orientation=trust_orientation, vocabulary=vocabulary)
    except UnreadableError as error:
        return Examined(unmeasured(model, status="failed", reason=str(error), reason_code=error.code))
    seconds, uid = time.perf_counter() - started, header and text(header, "SOPInstanceUID")
    if header is not None and is_own_result(header):
        return Examined(
            unmeasured(model, status="refused", reason=_OWN_RESULT, reason_code="own-result", uid=uid), header
        )
    return Examined(replace(measure(radiograph), uid=uid or None), header, radiograph, seconds)


def unmeasured(model: Model, **outcome: Any) -> FilmReport:
    return FilmReport(model_version=model.version, runtime=model.runtime, **outcome)


def report_sources(sources: Iterable[Source], model: Model) -> StudyReport:
    """In the caller's own process. Raises `ValueError` for no film, or for films of several patients."""
    films, headers = [], []
    for source in sources:
        examined = examine(source, model, model.report_film)
        films.append(
            replace(examined.film, source=os.fspath(source) if isinstance(source, str | os.PathLike) else None)
        )
        headers.append(examined.header)
        patients = {patient_of(header) for header in headers if header is not None}
        if any(contradict(*pair) for pair in combinations(patients, 2)):
            raise ValueError("The films are of more than one patient.")
    if not films:
        raise ValueError("A study needs at least one film.")
    return derive(facts_of(films, headers))


def each_source(sources: Iterable[Source] | Source) -> Iterator[Source]:
    """A lone path, data set or open file can be iterated over too, but is one film."""
    lone = isinstance(sources, str | os.PathLike | Dataset) or hasattr(sources, "read")
    for source in cast(Iterable[Source], [sources] if lone else sources):
        yield from unpacked(os.fspath(source)) if isinstance(source, str | os.PathLike) else [source]
