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
@click.option(
    "--pacs-address",
    "senders",
    multiple=True,
    metavar="ADDRESS",
    help="An address or a range that it sends from. Repeatable.  [default: those of --pacs-host]",
)
@click.option("--full-name", default="", metavar="NAME", help="Your name, which the first login needs to sign reports.")
def command(
    path: Path,
    ae_title: str,
    port: int,
    pacs_ae_title: str,
    pacs_host: str,
    pacs_port: int,
    spool: Path,
    senders: tuple[str, ...],
    full_name: str,
) -> None:
    """Write a first configuration file, and a password for the status page."""
    from pydantic import ValidationError

    from scolionode.config.peers import Destination, Source
    from scolionode.config.schema import Listen
    from scolionode.config.web import LONGEST_NAME, is_loopback
    from scolionode.setup.starter import PASSWORD_FILE, addresses_of, write_starter

    if len(full_name := full_name.strip()) > LONGEST_NAME:
        raise click.UsageError(f"--full-name may have {LONGEST_NAME} characters at most.")
    try:
        listen = Listen(ae_title=ae_title, port=port)
        pacs = Destination(ae_title=pacs_ae_title, host=pacs_host, port=pacs_port)
        if senders:
            Source(ae_title=pacs_ae_title, addresses=senders)
        unknown = not (senders or is_loopback(pacs.host) or (senders := tuple(addresses_of(pacs.host))))
        write_starter(path, listen, pacs, spool, senders=["127.0.0.1"] if unknown else senders, full_name=full_name)
    except ValidationError as error:
        raise click.UsageError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    except FileExistsError as error:
        raise click.ClickException(f"{error.filename} exists; edit it, or name another file with --config") from None
    click.echo(f"Wrote {path}. The status page's user is admin; its password is in {path.with_name(PASSWORD_FILE)}.")
    if unknown:
        click.echo(f"{pacs.host} could not be looked up. It cannot send until you put its address under addresses.")
    click.echo(f"Next: scolionode check --config {path}")
