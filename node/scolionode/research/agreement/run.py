"""One call of `agreement`: the readings are matched with films, which are measured unless they have been."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from scolionode.engine.tasks import Outcome, Outputs, StudyFiles
from scolionode.research.agreement.analysis import pairs_of
from scolionode.research.agreement.columns import Hints
from scolionode.research.agreement.earlier import EarlierResults, holds_results, values_of
from scolionode.research.agreement.matching import MatchedCase, match
from scolionode.research.agreement.quantities import CURVES, QUANTITIES, FilmValues
from scolionode.research.agreement.readings import read_readings
from scolionode.research.agreement.result import AgreementResult
from scolionode.research.batch.request import Request
from scolionode.research.batch.survey import studies_of, survey
from scolionode.research.batch.terminal import Terminal, shown
from scolionode.research.errors import AnalysisError, CallError
from scolionode.research.file_names import save_page
from scolionode.research.sheets.table import TableError


class AgreementRun:
    """Raises `CallError` or `AnalysisError` when there is nothing to compare."""

    def __init__(self, request: Request, path: Path, hints: Hints, terminal: Terminal) -> None:
        self._request, self._path, self._terminal = request, path, terminal
        try:
            readings = read_readings(path, hints, terminal.tell)
        except TableError as error:
            raise CallError(f"{path}: {error}", "--readings") from None
        for name in (name for name in CURVES if name in readings.columns):
            terminal.tell(f"{QUANTITIES[name].label}: read from {', '.join(readings.columns[name])}.")
        results = [Path(each) for each in request.paths if holds_results(each)]
        self._earlier = EarlierResults(results, hints.date_order, terminal.tell)
        films = replace(request, paths=tuple(each for each in request.paths if not holds_results(each)))
        new = studies_of(survey(films, terminal)[0]) if films.paths else []
        studies = [*self._earlier.studies, *(study for study in new if not self._earlier.holds(study))]
        cases, left_out = match(readings.rows, studies)
        for row in left_out:
            terminal.tell(f"Line {row.line} ({row.key}) is {row.kind}: {row.reason}")
        if not any(name in CURVES for case in cases for name in case.values):
            raise CallError("No row with a Cobb angle matches a film.")
        values = self._values(cases)
        pairs = [pair for each in zip(cases, values, strict=True) for pair in pairs_of(*each, readings.largest_among)]
        versions = {film.model_version for films in values for film in films}
        for pair in (pair for pair in pairs if pair.reason):
            terminal.tell(f"{pair.source or pair.case.label}: no {pair.name}: {pair.reason}")
        if all(pair.model is None for pair in pairs if pair.name in CURVES):
            raise AnalysisError("No matched film was measured, so there is nothing to compare.")
        self.result = AgreementResult(readings, pairs, left_out, ", ".join(sorted(versions - {""})))
        for cell in self.result.bad_cells:
            terminal.tell(f"Line {cell.line} ({cell.key}) is used without one cell: {cell.reason}")

    def write_page(self) -> Path:
        cases = [pair.case for pair in self.result.worst]
        # Measured again, since keeping every film's picture would cost far more.
        drawn = {id(case): outcome.picture for case, outcome in self._measured(cases, Outputs(picture=True))}
        pictures = [drawn.get(id(pair.case)) or self._earlier.picture(pair.source) for pair in self.result.worst]
        page = self.result.page(shown(self._path.name), pictures)
        return save_page(page, (self._request.out or Path()) / "agreement.html")

    def _values(self, cases: Sequence[MatchedCase]) -> list[list[FilmValues]]:
        """The model's, on each film of each case."""
        measured = {id(case): values_of(outcome.report) for case, outcome in self._measured(cases, Outputs())}
        return [measured.get(id(case)) or [self._earlier.values[file] for file in case.films] for case in cases]

    def _measured(self, cases: Sequence[MatchedCase], wanted: Outputs) -> Iterator[tuple[MatchedCase, Outcome]]:
        """Of the cases that have no earlier result."""
        cases = [case for case in cases if case.films[0] not in self._earlier.values]
        studies = (StudyFiles(tuple(self._request.film(f.input) for f in case.films), outputs=wanted) for case in cases)
        with closing(self._request.outcomes(studies, len(cases))) as made:
            title = "Drawing" if wanted.picture else "Measuring"
            yield from zip(self._terminal.progress(cases, title, "case"), made, strict=True)
