"""`scolionode backup`."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click


@click.command()
@click.option("--config", "path", type=click.Path(path_type=Path), default="node.yaml", show_default=True)
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
def command(path: Path, file: Path) -> None:
    """Write the node's record, films, results and audit lines to FILE. The node may be running.

    FILE holds patient data, unencrypted. An earlier backup there is replaced once the new one is whole. With -, the
    backup goes to standard output.
    """
    from scolionode.cli.record import open_record, user
    from scolionode.store.backup import is_backup, write_backup

    if file.exists() and not (file.is_file() and (is_backup(file) or not file.stat().st_size)):
        raise click.ClickException(f"{file} exists and is no backup; name another file")
    store = open_record(path)
    with _target(file) as target:
        summary = write_backup(store, target)
    store.audit("backed-up", user=user(), studies=summary.studies, files=summary.files)
    click.echo(f"Backed up {summary}.", err=str(file) == "-")
    if summary.lost_files:
        click.echo(f"The storage has lost {summary.lost_files:,} of its files, so the backup lacks them too.", err=True)


@contextmanager
def _target(file: Path) -> Iterator[IO[bytes]]:
    if str(file) == "-":
        yield sys.stdout.buffer
        return
    try:
        descriptor, part = tempfile.mkstemp(prefix=f".{file.name}.", suffix=".part", dir=file.parent)
        try:
            with os.fdopen(descriptor, "wb") as target:
                yield target
                target.flush()
                os.fsync(descriptor)
            Path(part).replace(file)
        finally:
            Path(part).unlink(missing_ok=True)
    except OSError as error:
        raise click.ClickException(f"Cannot write {file}: {error.strerror}" if error.strerror else str(error)) from None
