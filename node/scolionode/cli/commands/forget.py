"""`scolionode forget`."""

from pathlib import Path

import click

from scolionode.cli.record import open_record, user
from scolionode.store import retention


@click.command()
@click.option("--config", "path", type=click.Path(path_type=Path), default="node.yaml", show_default=True)
@click.option(
    "--patient", "patient_id", metavar="ID", required=True, help="The Patient ID, exactly as the films have it."
)
def command(path: Path, patient_id: str) -> None:
    """Erase a patient from the record: their films, reports, reviews and drafts. This cannot be undone.

    It takes every study under that ID, whoever issued it. Nothing is sent to the PACS, or withdrawn there.
    """
    if not patient_id.strip():
        raise click.BadParameter("it is empty", param_hint="--patient")
    store = open_record(path)
    studies, jobs = retention.forget(store, patient_id.strip(), user=user())
    if not (studies or jobs):
        raise click.ClickException("The record has no patient with that ID.")
    if not any(store.database.erase_deleted() for _ in range(50)):
        click.echo("A long reader keeps old copies of these rows in spool.sqlite-wal until it ends.", err=True)
    click.echo(f"Studies erased: {studies}. Jobs erased: {jobs}.")
