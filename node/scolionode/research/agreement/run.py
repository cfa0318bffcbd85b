"""One call of `agreement`, from its readings and paths to its exit status."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import click

from scolionode.engine.tasks import Outcome, Outputs, StudyFiles
from scolionode.research.agreement.analysis import pairs_of
from scolionode.research.agreement.matching import Case, match
from scolionode.research.agreement.readings import COBB, read_readings
from scolionode.research.agreement.result import Result
from scolionode.research.batch.inputs import unused
from scolionode.research.batch.request import Request
from scolionode.research.batch.survey import survey
from scolionode.research.batch.terminal import progress, show, shown, tell
from scolionode.research.batch.workers import command_run, film_of, outcomes
from scolionode.research.spreadsheets import TableError


def compare_all(request: Request, path: Path, key: str | None, cobb: Sequence[str]) -> int:
    """The exit status."""
    try:
        readings = read_readings(path, key, cobb)
    except TableError as error:
        raise click.BadParameter(shown(f"{path}: {error}"), param_hint="--readings") from None
    tell(f"Reading the Cobb angle from: {', '.join(readings.columns[COBB])}.")
    with command_run():
        cases, left_out = match(readings.rows, survey(request)[0])
        for row in left_out:
            tell(f"Line {row.line} ({row.key}) is {row.kind}: {row.reason}")
        if not any(COBB in case.values for case in cases):
            raise click.UsageError("No row with a Cobb angle matches a film.")
        pairs = []
        for case, outcome in _reported(request, cases, Outputs()):
            pairs += pairs_of(case, outcome)
        for pair in (pair for pair in pairs if pair.reason):
            tell(f"{pair.source}: no {pair.name}: {pair.reason}")
        if all(pair.model is None for pair in pairs if pair.name == COBB):
            raise click.ClickException("No matched film was measured, so there is nothing to compare.")
        result = Result(readings, pairs, left_out, outcome.report.model_version)
        show(json.dumps(result.to_dict()) if request.as_json else result.text())
        if request.out or not request.as_json:
            # Measured again, since keeping every film's picture would cost far more.
            worst = _reported(request, [pair.case for pair in result.worst], Outputs(picture=True))
            page = result.page(shown(path.name), [outcome.picture for _, outcome in worst])
            target = unused((request.out or Path()) / "agreement.html")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(page, "utf-8")
            tell(f"Wrote {target}.")
    return int(any(pair.failed for pair in pairs))


def _reported(request: Request, cases: Sequence[Case], wanted: Outputs) -> Iterator[tuple[Case, Outcome]]:
    studies = (StudyFiles(tuple(film_of(entry, request) for entry in case.films), outputs=wanted) for case in cases)
    with closing(outcomes(request, studies, len(cases))) as made:
        yield from zip(progress(cases, "Drawing" if wanted.picture else "Measuring", "case"), made, strict=True)
