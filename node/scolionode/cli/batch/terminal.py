"""Results go to standard output, and progress and remarks to standard error."""

import sys
from collections import Counter
from collections.abc import Collection, Iterable
from typing import TypeVar

import click
from tqdm import tqdm

from scolionode.outputs.wording import DISCLAIMER, NOTICE

T = TypeVar("T")


def shown(line: str) -> str:
    """A terminal would obey the control characters in a file's name."""
    return line if line.isprintable() else ascii(line)


def tell(line: str) -> None:
    tqdm.write(shown(line), file=sys.stderr)


def show(result: str) -> None:
    with tqdm.external_write_mode():
        click.echo(result)


def progress(items: Collection[T], title: str | None, unit: str, delay: float = 0) -> Iterable[T]:
    often = 0.1 if sys.stderr.isatty() else 10
    return tqdm(items, title, unit=unit, disable=len(items) < 2, mininterval=often, delay=delay)


def sum_up(statuses: Counter[str], written: Iterable[object], *, as_json: bool) -> None:
    if statuses.total() > 1:
        tell(", ".join(f"{count} {status}" for status, count in statuses.most_common() if count) + ".")
    for path in filter(None, written):
        tell(f"Wrote {path}.")
    if not as_json:
        tell(f"{NOTICE}. {DISCLAIMER}.")
