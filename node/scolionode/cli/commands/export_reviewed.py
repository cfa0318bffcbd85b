"""`scolionode export-reviewed`."""

from contextlib import closing
from pathlib import Path

import click


@click.command()
@click.argument("folder", type=click.Path(path_type=Path, file_okay=False))
@click.option("--config", "path", type=click.Path(path_type=Path), default="node.yaml", show_default=True)
@click.option(
    "--fetch/--no-fetch",
    default=True,
    help="Ask the PACS for films that the node has deleted. C-MOVE needs the node to run.  [default: fetch]",
)
def command(folder: Path, path: Path, fetch: bool) -> None:
    """Write the reviewed films to FOLDER as training data, with no names or IDs.

    Running it again adds the new reviews. Text that is burnt into a film stays in its picture.
    """
    from scolionode.cli.record import user
    from scolionode.config.loading import load
    from scolionode.review.training_folder import export
    from scolionode.store.opening import open_store

    config = load(path)
    with closing(open_store(config)) as store:
        try:
            count, left_out = export(config, store, folder, fetch=fetch)
        except ValueError as error:
            raise click.ClickException(f"{folder / 'labels.json'} is not from an earlier export: {error}") from None
        store.audit("exported", user=user(), films=count)
    click.echo(f"{folder} holds {count} reviewed {'film' if count == 1 else 'films'}.")
    for why, number in left_out.items():
        click.echo(f"Left out: {number} {why}.")
