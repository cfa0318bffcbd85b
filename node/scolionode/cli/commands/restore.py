"""`scolionode restore`."""

from contextlib import closing
from pathlib import Path

import click


@click.command()
@click.option("--config", "path", type=click.Path(path_type=Path), default="node.yaml", show_default=True)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(path: Path, file: Path) -> None:
    """Fill an empty store from the backup in FILE, before any node runs on it.

    The store may be of another kind than the one that was backed up, so this also moves a site to PostgreSQL or S3.
    """
    from scolionode.cli.record import user
    from scolionode.config.loading import load_store
    from scolionode.store.backup import restore_backup
    from scolionode.store.opening import open_store

    with closing(open_store(load_store(path))) as store, store.served():
        summary = restore_backup(store, file, user=user())
    click.echo(f"Restored {summary}.")
