"""Results go to standard output, and progress and remarks to standard error."""

import sys
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

import click
from tqdm import tqdm

from scolionode.outputs.wording import DISCLAIMER, NOTICE

T = TypeVar("T")
_LOG_SECONDS = 10


def shown(line: str) -> str:
    """A terminal would obey the control characters in a file's name."""
    return line if line.isprintable() else ascii(line)


def tell(line: str) -> None:
    tqdm.write(shown(line), file=sys.stderr)


def show(result: str) -> None:
    with tqdm.external_write_mode():
        click.echo(result)


def progress(items: Collection[T], title: str | None, unit: str, delay: float = 0) -> Iterator[T]:
    """A bar on a terminal, and a line now and then in a log. Work that ends within `delay` seconds shows neither."""
    if len(items) < 2 or sys.stderr.isatty():
        yield from tqdm(items, title, unit=unit, disable=len(items) < 2, delay=delay)
        return
    started = told = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - told > _LOG_SECONDS or (done == len(items) and now - started >= delay):
            told = now
            tell(tqdm.format_meter(done, len(items), now - started, ncols=0, prefix=title or "", unit=unit))


def sum_up(statuses: Counter[str], written: Iterable[object], *, as_json: bool) -> None:
    if statuses.total() > 1:
        tell(", ".join(f"{count} {status}" for status, count in statuses.most_common() if count) + ".")
    for path in filter(None, written):
        tell(f"Wrote {path}.")
    if not as_json:
        tell(f"{NOTICE}. {DISCLAIMER}.")
