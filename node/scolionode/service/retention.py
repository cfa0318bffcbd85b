"""Deletes what is finished and delivered, when its time has come, and reports the spool's alerts."""

import logging
import math
import time

from scolionode.config.schema import MEGABYTE, Config
from scolionode.engine.journal import Journal
from scolionode.service.loop import Loop
from scolionode.store import Alert, Spool

_HOUR, _DAY = 3600, 86400
_JUMP_SECONDS = 600
_LONGEST_BREAK = 30 * _DAY
"""A node that starts longer than this after its last film may have a wrong clock."""

_log = logging.getLogger(__name__)


class Janitor(Loop):
    def __init__(self, config: Config, spool: Spool, journal: Journal) -> None:
        super().__init__("janitor")
        self._spool, self._journal = spool, journal
        files = {False: config.retention.days, True: max(config.review_days, config.retention.days)}
        self._keep = {(True, held): days * _DAY for held, days in files.items()}
        self._keep |= {(False, held): max(config.retention.history_days, days) * _DAY for held, days in files.items()}
        self._tight = 2 * config.limits.free_megabytes * MEGABYTE
        now = time.time()
        last = spool.last_arrival() or now
        self._clock_offset = (last if now - last > _LONGEST_BREAK else now) - time.monotonic()
        self._trusted_from = self._next_tidying = 0.0
        self._names_in_log, self._names_in_index = False, True
        self._alerts: set[Alert] = set()

    def work(self) -> float:
        alerts = set(self._spool.alerts())
        for alert in alerts - self._alerts:
            self._journal.misfiled(alert)
        self._alerts = alerts
        while not self.stopped:
            if pause := self._delete_some():
                return min(pause, self._tidy())
        return 0

    def _delete_some(self) -> float:
        """0 when something was deleted, and else the seconds until something will be."""
        now = self._trusted_time()
        # Films whose results the PACS has are worth less than room for new ones.
        tight, pause = self._spool.free_bytes() < self._tight, float(_HOUR)
        for (has_files, held), keep in self._keep.items():
            before = math.inf if not keep or (has_files and tight) else now - keep
            first = self._spool.first_settled(has_files=has_files, held=held)
            if first is None or first > before:
                pause = min(pause, math.inf if first is None else first - before)
                continue
            if has_files:
                for job in self._spool.delete_files(before, held=held):
                    self._journal.audit.record("deleted", job=job)
            else:
                self._spool.forget(before, held=held)
                self._names_in_log = self._names_in_index = True
            return 0
        return pause

    def _trusted_time(self) -> float:
        """Nothing ages while the clock is in doubt, which is for an hour after it has jumped."""
        now, uptime = time.time(), time.monotonic()
        jump, self._clock_offset = now - uptime - self._clock_offset, now - uptime
        if abs(jump) > _JUMP_SECONDS:
            _log.warning(
                "The clock has moved by %+.2f days, so nothing is deleted for its age for an hour", jump / _DAY
            )
            self._trusted_from = uptime + _HOUR
        return now if uptime >= self._trusted_from else -math.inf

    def _tidy(self) -> float:
        """Removes what is left of forgotten names. Returns the seconds until it wants another turn."""
        if time.monotonic() >= self._next_tidying and (now := self._trusted_time()) > 0:
            self._spool.correct_times(now)
            self._next_tidying = time.monotonic() + _HOUR
            if self._names_in_index:  # This rewrites the whole index, so it is not done for each study.
                self._spool.compact_search()
                self._names_in_log, self._names_in_index = True, False
        self._names_in_log = self._names_in_log and not self._spool.database.empty_log()
        return 5 if self._names_in_log else _HOUR
