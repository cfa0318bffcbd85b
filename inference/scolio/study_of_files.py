"""One study's report from its files, in the caller's own process."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, cast

from pydicom import Dataset

from scolio.errors import UnreadableError
from scolio.followup.eligibility import name_parts
from scolio.image.patient import age
from scolio.image.reading import Source, read_with_header
from scolio.image.streams import unpacked
from scolio.image.values import text
from scolio.measurements.film import FilmReport
from scolio.model import Model
from scolio.study import StudyReport, assemble

_IDENTITY = ("PatientID", "IssuerOfPatientID", "PatientBirthDate")


def report_files(sources: Iterable[Source] | Source, model: Model) -> StudyReport:
    films: list[FilmReport] = []
    headers: list[Dataset] = []
    for source in _each(sources):
        path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        try:
            header, radiograph = read_with_header(source)
        except UnreadableError as error:
            failed = FilmReport(status="failed", reason=str(error), reason_code=error.code)
            films.append(replace(failed, source=path, model_version=model.version))
            continue
        headers += [] if header is None else [header]
        if _several_patients(headers):
            raise ValueError("The films are of more than one patient.")
        uid = None if header is None else text(header, "SOPInstanceUID") or None
        films.append(replace(model.report_film(radiograph), source=path, uid=uid))
    if not films:
        raise ValueError("A study needs at least one film.")
    return assemble(films, model.version, age=next((years for years in map(age, headers) if years is not None), None))


def _several_patients(headers: list[Dataset]) -> bool:
    """The name counts too, since many patients share an ID such as `ANON`."""
    names = {frozenset(name_parts(text(header, "PatientName"))) for header in headers}
    stated: list[set[Any]] = [names, *({text(header, keyword) for header in headers} for keyword in _IDENTITY)]
    return any(sum(map(bool, values)) > 1 for values in stated)


def _each(sources: Iterable[Source] | Source) -> Iterator[Source]:
    """A lone path, data set or open file can be iterated over too, but is one film."""
    lone = isinstance(sources, str | os.PathLike | Dataset) or hasattr(sources, "read")
    for source in cast(Iterable[Source], [sources] if lone else sources):
        yield from unpacked(os.fspath(source)) if isinstance(source, str | os.PathLike) else [source]
