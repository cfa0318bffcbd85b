from pathlib import Path

import click

_PORT = click.IntRange(1, 65535)


@click.command(context_settings={"show_default": True})
@click.option(
    "--config", "path", type=click.Path(dir_okay=False, path_type=Path), default="node.yaml", help="The file to write."
)
@click.option("--ae-title", default="SCOLIO", help="The node's AE title.")
@click.option("--port", type=_PORT, default=11112, help="The node's DICOM port.")
@click.option("--pacs-ae-title", default="PACS", help="The PACS that sends films and gets the results.")
@click.option("--pacs-host", default="127.0.0.1", help="Its name or address.")
@click.option("--pacs-port", type=_PORT, default=4242, help="Its DICOM port.")
@click.option(
    "--spool", type=click.Path(path_type=Path), default="spool", help="The node's work folder, relative to the file."
)
def command(
    path: Path, ae_title: str, port: int, pacs_ae_title: str, pacs_host: str, pacs_port: int, spool: Path
) -> None:
    """Write a first configuration file, and a password for the status page."""
    from pydantic import ValidationError

    from scolionode.config.peers import Destination
    from scolionode.config.schema import Listen
    from scolionode.setup.starter import PASSWORD_FILE, write_starter

    try:
        listen = Listen(ae_title=ae_title, port=port)
        write_starter(path, listen, Destination(ae_title=pacs_ae_title, host=pacs_host, port=pacs_port), spool)
    except ValidationError as error:
        raise click.UsageError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    except FileExistsError as error:
        raise click.ClickException(f"{error.filename} exists; edit it, or name another file with --config") from None
    click.echo(f"Wrote {path}. The status page's user is admin; its password is in {path.with_name(PASSWORD_FILE)}.")
    click.echo(f"Next: scolionode check --config {path}")
