"""`scolionode jobs`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from scolionode.cli import job_list
from scolionode.cli.record import open_record, user
from scolionode.store import jobs, publishing, reading, sending
from scolionode.store.store import Store

_STATES = ("queued", "measuring", "measured", "refused", "skipped", "failed")


def _config_option(function: Callable[..., Any]) -> Callable[..., Any]:
    """It may stand before or after the subcommand."""

    def remember(context: click.Context, _: click.Parameter, path: Path | None) -> None:
        if path:
            context.meta["config"] = path

    kind = click.Path(path_type=Path)
    return click.option("--config", type=kind, callback=remember, expose_value=False, help="[default: node.yaml]")(
        function
    )


@click.group(invoke_without_command=True)
@_config_option
@click.option("--state", type=click.Choice(_STATES))
@click.option("--accession", help="The accession number, or its start.")
@click.option("--undelivered", is_flag=True, help="Only jobs with a result that is pending or was rejected.")
@click.option("--limit", type=click.IntRange(min=1), default=50, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="One line of JSON for each job.")
def command(state: str | None, accession: str | None, undelivered: bool, limit: int, as_json: bool) -> None:
    """List, retry, re-run and discard the node's jobs, whether or not it is running.

    With no subcommand, lists the newest jobs and each destination's queue.
    """
    if click.get_current_context().invoked_subcommand:
        return
    store = _store()
    found = jobs.listed(store, state=state, accession=accession, undelivered=undelivered, limit=limit)
    lines = (
        [json.dumps(job_list.as_dict(job)) for job in found]
        if as_json
        else job_list.as_text(found, sending.backlogs(store))
    )
    for line in lines:
        click.echo(line)
    for alert in reading.alerts(store):
        click.echo(f"{alert.text} Then run 'scolionode jobs dismiss {alert.job}'.", err=True)


@command.command()
@_config_option
@click.argument("numbers", metavar="JOBS...", type=int, nargs=-1)
@click.option("--destination", help="Only the results for the destination with this name.")
def retry(numbers: tuple[int, ...], destination: str | None) -> None:
    """Send undelivered results again now, rejected ones too: those of the JOBS, or all."""
    store = _store(numbers, destination)
    count = sum(sending.retry(store, job, destination, user=user()) for job in numbers or [None])
    click.echo(f"Results queued again: {count}.{_if_stopped(store)}")


@command.command()
@_config_option
@click.argument("numbers", metavar="JOBS...", type=int, nargs=-1, required=True)
def rerun(numbers: tuple[int, ...]) -> None:
    """Measure the films of the JOBS again, even ones that were skipped, and send the results."""
    store = _store(numbers)
    left = []
    for job in dict.fromkeys(numbers):
        if queued := jobs.rerun(store, job, user=user()):
            which = f"Job {job}" if queued == job else f"Job {queued}, the latest copy of job {job}'s film,"
            click.echo(f"{which} is queued again.{_if_stopped(store)}")
        else:
            left.append(str(job))
    if left:
        raise click.ClickException(
            f"Not re-run, being unfinished or having no film in the spool: job {', '.join(left)}"
        )


@command.command()
@_config_option
@click.argument("numbers", metavar="JOBS...", type=int, nargs=-1)
@click.option("--destination", help="Only the results for the destination with this name.")
def discard(numbers: tuple[int, ...], destination: str | None) -> None:
    """Give up the undelivered results of the JOBS, or of a destination. Their films then go when retention says."""
    if not (numbers or destination):
        raise click.UsageError("Name the jobs, or a destination")
    store = _store(numbers, destination)
    count = sum(sending.discard(store, job, destination, user=user()) for job in numbers or [None])
    click.echo(f"Results discarded: {count}.")


@command.command()
@_config_option
@click.argument("numbers", metavar="JOBS...", type=int, nargs=-1, required=True)
def dismiss(numbers: tuple[int, ...]) -> None:
    """End the alerts for the JOBS, once you have done what they ask."""
    store = _store(numbers)
    alerts = [alert for alert in reading.alerts(store) if alert.job in numbers]
    for alert in alerts:
        publishing.dismiss(store, alert.study, user=user())
    click.echo(f"Alerts ended: {len(alerts)}.")


def _store(numbers: tuple[int, ...] = (), destination: str | None = None) -> Store:
    store = open_record(click.get_current_context().meta.get("config", Path("node.yaml")))
    if unknown := [number for number in numbers if not jobs.job(store, number)]:
        raise click.ClickException(f"There is no job {unknown[0]}")
    if destination and destination not in (known := sending.backlogs(store)):
        raise click.ClickException(f"No queue is called {destination}; there are: {', '.join(known) or 'none'}")
    return store


def _if_stopped(store: Store) -> str:
    return "" if store.shared or store.in_use() else " No node is running; the next one will see to it."
