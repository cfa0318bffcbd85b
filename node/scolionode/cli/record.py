"""What the commands on a node's record share. They work whether or not the node is running."""

import os
import pwd
from pathlib import Path

import click

from scolionode.config.loading import load_store
from scolionode.store.opening import open_store
from scolionode.store.store import Store


def open_record(config: Path) -> Store:
    """It is closed when the command ends."""
    where = load_store(config)
    if not (where.database or where.spool.is_dir()):
        raise click.ClickException(f"There is no spool at {where.spool}: the node has not run with this configuration")
    store = open_store(where)
    click.get_current_context().call_on_close(store.close)
    return store


def user() -> str:
    """Who runs the command, for the audit record."""
    try:
        return os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # A container's user often has no name.
        return str(os.getuid())
