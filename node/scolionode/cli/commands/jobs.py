"""`scolionode jobs`."""

import json
import os
import pwd
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from scolionode.store import Spool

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
    from scolionode.cli import job_list

    spool = _spool()
    jobs = spool.jobs(state=state, accession=accession, undelivered=undelivered, limit=limit)
    lines = [json.dumps(job_list.as_dict(job)) for job in jobs] if as_json else job_list.as_text(jobs, spool.backlogs())
    for line in lines:
        click.echo(line)
    for alert in spool.alerts():
        click.echo(f"{alert.text} Then run 'scolionode jobs dismiss {alert.job}'.", err=True)


@command.command()
@_config_option
@click.argument("jobs", type=int, nargs=-1)
@click.option("--destination", help="Only the results for the destination with this name.")
def retry(jobs: tuple[int, ...], destination: str | None) -> None:
    """Send undelivered results again now, rejected ones too: those of the JOBS, or all."""
    spool = _spool(jobs, destination)
    count = 0
    for job in jobs or [None]:
        _audit(spool, "retry", job=job, destination=destination)
        count += spool.retry(job, destination)
    click.echo(f"Results queued again: {count}.{_if_stopped(spool)}")


@command.command()
@_config_option
@click.argument("jobs", type=int, nargs=-1, required=True)
def rerun(jobs: tuple[int, ...]) -> None:
    """Measure the films of the JOBS again, even ones that were passed over, and send the results."""
    spool = _spool(jobs)
    left = []
    for job in dict.fromkeys(jobs):
        _audit(spool, "rerun", job=job)
        if queued := spool.rerun(job):
            which = f"Job {job}" if queued == job else f"Job {queued}, the latest copy of job {job}'s film,"
            click.echo(f"{which} is queued again.{_if_stopped(spool)}")
        else:
            left.append(str(job))
    if left:
        raise click.ClickException(
            f"Not re-run, being unfinished or having no film in the spool: job {', '.join(left)}"
        )


@command.command()
@_config_option
@click.argument("jobs", type=int, nargs=-1)
@click.option("--destination", help="Only the results for the destination with this name.")
def discard(jobs: tuple[int, ...], destination: str | None) -> None:
    """Give up the undelivered results of the JOBS, or of a destination. Their films then go when retention says."""
    if not (jobs or destination):
        raise click.UsageError("Name the jobs, or a destination")
    spool = _spool(jobs, destination)
    count = 0
    for job in jobs or [None]:
        _audit(spool, "discard", job=job, destination=destination)
        count += spool.discard(job, destination)
    click.echo(f"Results discarded: {count}.")


@command.command()
@_config_option
@click.argument("jobs", type=int, nargs=-1, required=True)
def dismiss(jobs: tuple[int, ...]) -> None:
    """End the alerts for the JOBS, once their misfiled results have been removed from the PACS."""
    spool = _spool(jobs)
    alerts = [alert for alert in spool.alerts() if alert.job in jobs]
    for alert in alerts:
        _audit(spool, "dismiss", study=alert.study)
        spool.dismiss(alert.study)
    click.echo(f"Alerts ended: {len(alerts)}.")


def _spool(jobs: tuple[int, ...] = (), destination: str | None = None) -> "Spool":
    from scolionode.config.loading import spool_folder
    from scolionode.store import Spool

    context = click.get_current_context()
    folder = spool_folder(context.meta.get("config", Path("node.yaml")))
    if not folder.is_dir():
        raise click.ClickException(f"There is no spool at {folder}: the node has not run with this configuration")
    spool = Spool(folder)
    context.call_on_close(spool.close)
    if unknown := [job for job in jobs if not spool.job(job)]:
        raise click.ClickException(f"There is no job {unknown[0]}")
    if destination and destination not in (known := spool.backlogs()):
        raise click.ClickException(f"No queue is called {destination}; there are: {', '.join(known) or 'none'}")
    return spool


def _audit(spool: "Spool", event: str, **fields: object) -> None:
    from scolionode.store.audit import Audit

    try:
        user = os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # A container's user often has no name.
        user = str(os.getuid())
    Audit(spool.folder).record(event, **fields, user=user)


def _if_stopped(spool: "Spool") -> str:
    return "" if spool.in_use() else " No node is running; the next one will see to it."
