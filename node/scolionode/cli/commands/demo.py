import logging
import warnings
from io import BytesIO
from pathlib import Path
from textwrap import indent

import click


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path), required=False)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="demo-output",
    show_default=True,
    help="Where the returned files go. They replace those of an earlier demo.",
)
def command(file: Path | None, out: Path) -> None:
    """Send a study through a node and a small archive on this machine, and save what comes back.

    FILE is a DICOM file or a picture. Without it, a frontal and a lateral film with known angles are drawn.
    """
    from pydicom import dcmread

    from scolio.errors import UnreadableError
    from scolionode.dicom.private_block import read_study
    from scolionode.outputs.wording import DISCLAIMER, NOTICE
    from scolionode.setup.demo import DemoError, earlier_files, round_trip, save
    from scolionode.setup.known_curves import beside
    from scolionode.setup.sample import phantom_study, users_film

    if file and any(file.resolve() == path.resolve() for path in earlier_files(out)):
        raise click.UsageError(f"The results would replace {file}; name another folder with --out.")
    # Whatever the node would log or a library would warn of is said below, once.
    logging.disable()
    warnings.simplefilter("ignore")
    out.mkdir(parents=True, exist_ok=True)
    try:
        films, drawn = ([users_film(file)], None) if file else phantom_study()
        click.echo(f"Sending {file or 'a synthetic study, which shows no patient,'} to a node on this machine.")
        trip = round_trip(films)
    except UnreadableError as error:
        raise click.ClickException(f"{file}: {error}") from None
    except DemoError as error:
        raise click.ClickException(f"{error} 'scolionode measure' reads a file without sending it.") from None
    saved = save(trip.returned, out)
    if "sr" in trip.returned:
        report = read_study(dcmread(BytesIO(trip.returned["sr"][0])))
        click.echo(f"\nThe report that came back:\n{indent(report.impression, '  ')}")
        if drawn:
            click.echo(f"\n{beside(drawn, report.films)}")
            click.echo("\nA drawing is easier than a real film. To try your own: scolionode demo FILE")
        click.echo(f"\nSaved {', '.join(map(str, saved))}.\n{NOTICE}. {DISCLAIMER}.")
    elif trip.job.state == "skipped":
        click.echo(f"\nThe node skipped it, and sent nothing back: {trip.job.reason}")
        click.echo("'scolionode report' takes a film whatever its header calls it.")
    if trip.job.state == "failed":
        raise click.ClickException(f"The node could not read the film: {trip.job.reason}")
