"""How the commands for research print: results to standard output, and progress and remarks to standard error."""

import sys
import time
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from typing import TypeVar

import click
from tqdm import tqdm

from scolio.errors import ModelError
from scolionode.research.batch.terminal import shown
from scolionode.research.errors import AnalysisError, CallError

T = TypeVar("T")
_LOG_SECONDS = 10


class ResearchCommand(click.Command):
    def invoke(self, ctx: click.Context) -> object:
        try:
            # pydicom warns about every malformed value, and quotes it.
            with warnings.catch_warnings(action="ignore"):
                return super().invoke(ctx)
        except CallError as error:
            if error.option:
                raise click.BadParameter(shown(str(error)), ctx, param_hint=error.option) from None
            raise click.UsageError(shown(str(error)), ctx) from None
        except ModelError as error:
            # Status 1 would say that a film is at fault.
            raise click.UsageError(str(error), ctx) from None
        except AnalysisError as error:
            raise click.ClickException(shown(str(error))) from None


class Printer:
    def show(self, result: str) -> None:
        with tqdm.external_write_mode():
            click.echo(result)

    def tell(self, remark: str) -> None:
        tqdm.write(shown(remark), file=sys.stderr)

    def progress(self, items: Collection[T], title: str | None, unit: str, delay: float = 0) -> Iterator[T]:
        """A bar on a terminal, and a line now and then in a log."""
        if len(items) < 2 or sys.stderr.isatty():
            yield from tqdm(items, title, unit=unit, disable=len(items) < 2, delay=delay)
            return
        started = told = time.monotonic()
        for done, item in enumerate(items, 1):
            yield item
            now = time.monotonic()
            if now - told > _LOG_SECONDS or (done == len(items) and now - started >= delay):
                told = now
                self.tell(tqdm.format_meter(done, len(items), now - started, ncols=0, prefix=title or "", unit=unit))

    def end_batch(self, statuses: Counter[str], *, wrong_prior: bool, as_json: bool) -> None:
        """Counts the files, and exits."""
        from scolionode.outputs.wording import DISCLAIMER, NOTICE

        if statuses.total() > 1:
            self.tell(", ".join(f"{count} {status}" for status, count in statuses.most_common() if count) + ".")
        if not as_json:
            self.tell(f"{NOTICE}. {DISCLAIMER}.")
        raise click.exceptions.Exit(2 if wrong_prior else int(statuses["failed"] > 0))
