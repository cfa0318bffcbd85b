"""`scolionode export-reviewed`."""

import getpass
from contextlib import closing
from pathlib import Path

import click


@click.command()
@click.argument("folder", type=click.Path(path_type=Path, file_okay=False))
@click.option("--config", "path", type=click.Path(path_type=Path), default="node.yaml", show_default=True)
@click.option("--fetch", is_flag=True, help="Ask the PACS for films that the node has deleted. The node must run.")
def command(folder: Path, path: Path, fetch: bool) -> None:
    """Write the reviewed films to FOLDER as training data, with no names or IDs.

    Running it again adds the new reviews. Text that is burnt into a film stays in its picture.
    """
    from scolionode.config.loading import load
    from scolionode.review.training_folder import export
    from scolionode.store import Spool
    from scolionode.store.audit import Audit

    config = load(path)
    with closing(Spool(config.spool)) as spool:
        try:
            count, left_out = export(config, spool, folder, fetch=fetch)
        except ValueError as error:
            raise click.ClickException(f"{folder / 'labels.json'} is not from an earlier export: {error}") from None
    Audit(config.spool).record("exported", user=getpass.getuser(), films=count)
    click.echo(f"{folder} holds {count} reviewed {'film' if count == 1 else 'films'}.")
    for why, number in left_out.items():
        click.echo(f"Left out: {number} {why}.")
