"""Everywhere that an outcome goes."""

import itertools
import json
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import click
from tqdm import tqdm

from scolionode.cli.batch.inputs import Names
from scolionode.cli.batch.outcome import Outcome
from scolionode.cli.batch.request import Request
from scolionode.cli.batch.table import Table
from scolionode.cli.batch.text import as_text


class Outputs:
    """What only an option needs is imported for that option, to start quickly."""

    def __init__(self, request: Request, stack: ExitStack) -> None:
        self._request, self._stack = request, stack
        self._table: Table | None = None
        self._saver = self._keypoints = self._prior = None
        self._pictures = self.wrong_prior = False
        self.table_path = _table_path(request)
        if request.prior:
            from scolionode.pipeline.priors.named import PriorError, load_prior

            try:
                self._prior = load_prior(request.prior)
            except PriorError as error:
                raise click.BadParameter(str(error), param_hint="--prior") from None
        if request.coco:
            from scolio.coco import Keypoints

            if (request.coco / "annotations").exists():
                message = "it already holds annotations, which may be someone's corrections; give a new folder"
                raise click.BadParameter(message, param_hint="--coco")
            self._keypoints, self._picture_names = Keypoints(request.coco), Names()
            stack.callback(self._save_keypoints)
        if request.out:
            from scolionode.cli.batch.saving import Saver

            self._saver = Saver(request.out)

    def add(self, outcome: Outcome) -> None:
        outcome = self._compared(outcome)
        source = outcome.input.shown
        with tqdm.external_write_mode():
            if self._request.as_json:
                click.echo(json.dumps(outcome.to_dict()))
            else:
                click.echo(f"{source}: {as_text(outcome.assessment, outcome.comparison)}")
        if self.table_path:
            self._table = self._table or self._new_table(self.table_path)
            self._table.add(outcome)
        if self._saver and (remark := self._saver.add(outcome)):
            tell(f"{source}: {remark}")
        if self._keypoints and outcome.radiograph:
            self._keypoints.add(self._picture_names.claim(outcome.input.name), outcome.radiograph, outcome.assessment)
            self._pictures = True

    def _save_keypoints(self) -> None:
        """Empty annotations would bar the folder to the corrected call."""
        if self._keypoints and self._pictures:
            self._keypoints.save()

    def _new_table(self, path: Path) -> Table:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Without the byte order mark, Excel does not read UTF-8.
        return Table(self._stack.enter_context(path.open("x", encoding="utf-8-sig", newline="")))

    def _compared(self, outcome: Outcome) -> Outcome:
        if self._prior is None or outcome.radiograph is None:
            return outcome
        from scolionode.pipeline.priors.named import PriorError, compare_with

        try:
            comparison = compare_with(self._prior, outcome.header, outcome.radiograph, outcome.assessment)
        except PriorError as error:
            self.wrong_prior = True
            tell(f"{outcome.input.shown}: {error}")
            return outcome
        return replace(outcome, comparison=comparison)


def _table_path(request: Request) -> Path | None:
    if request.csv:
        if request.csv.exists():
            raise click.BadParameter("the file exists; give a new name", param_hint="--csv")
        return request.csv
    if not request.out and (request.as_json or not any(Path(path).is_dir() for path in request.paths)):
        return None
    names = itertools.chain(["measurements.csv"], (f"measurements-{number}.csv" for number in itertools.count(2)))
    return next(path for name in names if not (path := (request.out or Path()) / name).exists())


def tell(line: str) -> None:
    tqdm.write(line, file=sys.stderr)
