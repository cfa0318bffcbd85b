"""Searches for priors that run beside the measuring, and that no study waits long for."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from pathlib import Path
from time import monotonic, time

from pydicom import Dataset

from scolio.followup.eligibility import unidentified
from scolio.followup.prior import DatedFilm, Patient
from scolio.image.values import text
from scolionode.config.peers import Destination
from scolionode.config.schema import Config
from scolionode.dicom.private_block import ReportError
from scolionode.dicom.subject import acquired, patient_of
from scolionode.pipeline.priors.download import Day, Mailbox, collect
from scolionode.pipeline.priors.earlier_films import EarlierFilms
from scolionode.pipeline.priors.spooled import unsent_reports
from scolionode.pipeline.priors.time_budget import TimeBudget
from scolionode.spool import Spool, Study
from scolionode.transport.peers import PeerError

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Priors:
    reports: tuple[DatedFilm, ...] = ()
    problem: str | None = None
    """Why there may be priors that were not found. It holds no patient data."""
    retry: bool = False
    """A later search may find more: this one failed, or earlier films are still to be measured."""


@dataclass
class Pending:
    """One study's search. Whatever has arrived by the deadline is used: the newest reports come first."""

    problem: str | None = None
    days: list[Day] = field(default_factory=list)
    future: Future[None] | None = None
    deadline: float = 0.0
    budget: TimeBudget | None = None
    complete: Callable[[list[Day]], Priors] | None = None
    """Adds what the spool knows to what the PACS gave. None when there was nothing to search for."""

    def wait(self) -> Priors:
        if self.complete is None:
            return Priors(problem=self.problem)
        late = self._ran_out()
        problem, found = "the PACS took too long" if late else self.problem, self.complete(list(self.days))
        return replace(found, problem=problem, retry=found.retry or problem is not None)

    def _ran_out(self) -> bool:
        if self.future is None or self.budget is None:
            return False
        began = monotonic()
        with suppress(TimeoutError, CancelledError):
            self.future.result(max(0.0, self.deadline - began))
        late = not self.future.done() or self.future.cancelled()
        self.future.cancel()
        ended, fruitless = monotonic(), (late or bool(self.problem)) and not any(day.reports for day in self.days)
        self.budget.spend(ended - began, in_vain=fruitless and ended >= self.deadline > began)
        return late


class PriorSearch:
    """One for each node. Each PACS has its own threads, so that a slow one delays no other's searches."""

    def __init__(self, config: Config, spool: Spool) -> None:
        self._config, self._spool = config, spool
        self._mailbox = Mailbox()
        self._earlier_films = EarlierFilms(config, spool)
        self._archives = {pacs.name: pacs for pacs in searched(config)}
        self._pools = {name: ThreadPoolExecutor(config.workers + 1, "priors") for name in self._archives}
        self._budgets = {name: TimeBudget(config.follow_up.timeout_seconds) for name in self._archives}

    def start(self, header: Dataset, destinations: Iterable[str], study: Study | None = None) -> Pending:
        """Begin to search the first PACS among a study's own destinations. Returns at once."""
        names = set(destinations)
        pacs = next((pacs for name, pacs in self._archives.items() if name in names), None)
        if pacs is None:
            return Pending()
        patient, taken = patient_of(header), acquired(header)
        missing = unidentified(patient)
        if missing or taken is None:
            return Pending(problem=f"the film has no {missing or 'Study Date'}")
        pending = Pending(complete=partial(self._complete, pacs, header, study, time()))
        if (budget := self._budgets[pacs.name]).exhausted:
            return replace(pending, problem="the PACS was not asked, because it has been too slow")
        pending.deadline, pending.budget = monotonic() + self._config.follow_up.timeout_seconds, budget
        pending.future = self._pools[pacs.name].submit(self._search, pacs, patient, taken.date(), pending)
        return pending

    def claim(self, sop_instance_uid: str, path: Path) -> bool:
        """Take a received report if a search asked for it by C-MOVE. It is then no film, and is not spooled."""
        return self._mailbox.claim(sop_instance_uid, path)

    def close(self) -> None:
        self._earlier_films.close()
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)

    def _search(self, pacs: Destination, patient: Patient, before: date, pending: Pending) -> None:
        try:
            for day in collect(self._config, pacs, patient, before, self._mailbox):
                pending.days.append(day)
        except (PeerError, ReportError) as error:
            pending.problem = str(error).rstrip(".")
            _log.warning("The search for priors in %s stopped: %s", pacs.name, error)
        except Exception:
            pending.problem = "the PACS's answer could not be read"
            _log.exception("The search for priors in %s failed", pacs.name)

    def _complete(
        self, pacs: Destination, header: Dataset, study: Study | None, asked: float, days: list[Day]
    ) -> Priors:
        reports, fetching = [report for day in days for report in day.reports], False
        if study and (jobs := self._spool.films(study.id)):
            reports += unsent_reports(self._spool, study.patient_id, jobs[-1].site, pacs.name, asked)
            if self._config.follow_up.measure_earlier and not study.background:
                unreported = [each for day in days for each in day.unreported]
                fetching = self._earlier_films.request(pacs, unreported, jobs[-1], text(header, "StudyDescription"))
        kept = [each for each in reports if not (each.film.uid and self._spool.moved(each.film.uid, each.patient.id))]
        return Priors(tuple(kept), retry=fetching)


def searched(config: Config) -> list[Destination]:
    """The destinations that may be asked for priors, most preferred first."""
    settings = config.follow_up
    if not settings.enabled:
        return []
    if settings.search:
        return [pacs for name in settings.search for pacs in config.destinations if pacs.name == name]
    return [pacs for pacs in config.destinations if pacs.protocol == "dicom" and "sr" in pacs.results]
