import re
import warnings
from datetime import date, datetime
from pathlib import Path

import click

_DATE = click.DateTime(["%Y-%m-%d", "%Y%m%d"])


def _pattern(context: click.Context, option: click.Parameter, text: str | None) -> re.Pattern[str] | None:
    try:
        return None if text is None else re.compile(text, re.IGNORECASE)
    except re.error as error:
        raise click.BadParameter(f"no regular expression ({error})") from None


@click.command()
@click.option("--config", "path", type=click.Path(path_type=Path), default="node.yaml", show_default=True)
@click.option("--from", "first", type=_DATE, metavar="DATE", help="The first Study Date, such as 2024-03-01.")
@click.option("--to", "last", type=_DATE, metavar="DATE", help="The last Study Date.  [default: today]")
@click.option("--accession", "accessions", multiple=True, help="An accession number, in place of dates. Repeatable.")
@click.option(
    "--patient",
    "--patient-id",
    "patients",
    multiple=True,
    metavar="ID",
    help="A patient ID, with or without dates. Repeatable.",
)
@click.option("--description", callback=_pattern, metavar="PATTERN", help="Only studies so described, such as scolio.")
@click.option("--pacs", metavar="NAME", help="The destination to ask, when there are several.")
@click.option("--retrieve", type=click.Choice(["move", "get"]), help="C-MOVE or C-GET.  [default: follow_up.retrieve]")
@click.option(
    "--source", metavar="AE_TITLE", help="With get: the source that the films count as, when that is unclear."
)
@click.option("--dry-run", is_flag=True, help="List the studies, and fetch nothing.")
def command(
    path: Path,
    first: datetime | None,
    last: datetime | None,
    accessions: tuple[str, ...],
    patients: tuple[str, ...],
    description: re.Pattern[str] | None,
    pacs: str | None,
    retrieve: str | None,
    source: str | None,
    dry_run: bool,
) -> None:
    """Pull studies from a PACS into the node: to catch up after an outage, or to measure an archive.

    C-MOVE needs the node to be running. C-GET puts the films in its store, running or not. Exits 1 when a study
    brings nothing, or the PACS's list may be incomplete.
    """
    from scolionode.config.loading import load
    from scolionode.priors.fetch import Criteria, Fetch
    from scolionode.priors.fetch_routes import choose_pacs, source_of
    from scolionode.transport.peers import PeerError

    accessions, patients = (tuple(map(str.strip, values)) for values in (accessions, patients))
    if bool(first or patients) == bool(accessions) or (last and not first) or "" in (*accessions, *patients):
        raise click.UsageError(
            "Give --from DATE (and --to DATE), or --patient ID, or both; or else --accession NUMBER."
        )
    dates = (first.date(), last.date() if last else date.today()) if first else None
    if dates and dates[0] > dates[1]:
        raise click.UsageError(f"--from {dates[0]} is after {dates[1]}.")
    config = load(path)
    warnings.simplefilter("ignore")  # pydicom's would quote untidy header values.
    archive = choose_pacs(config, pacs)
    by_get = (retrieve or config.follow_up.retrieve) == "get"
    if source and not by_get:
        raise click.UsageError("--source goes with --retrieve get. By C-MOVE the PACS itself is the source.")
    fetch = Fetch(config, archive, source_of(config, archive, source) if by_get else None)
    try:
        studies, faults = fetch.find(Criteria(dates, accessions, description, patients))
        if dry_run:
            for study in studies:
                click.echo(study.label)
            click.echo(f"Studies found: {len(studies)}. Nothing was fetched.")
        else:
            instances, failures = fetch.pull(studies)
            faults += failures
            click.echo(f"Studies found: {len(studies)}. Instances fetched: {instances}. See 'scolionode jobs'.")
    except PeerError as error:
        raise click.ClickException(f"{archive.name}: {error.in_full}") from None
    for fault in faults:
        click.echo(f"Not fetched: {fault}", err=True)
    raise SystemExit(bool(faults))
