"""Deletes what is finished and delivered when its time has come, and logs the record's alerts."""

import logging
import math
import time

from scolionode.config.schema import MEGABYTE, Config
from scolionode.service.journal import Journal
from scolionode.service.loop import Loop
from scolionode.store import jobs, reading, retention
from scolionode.store.records import Alert
from scolionode.store.retention import Cutoffs
from scolionode.store.store import Store

_HOUR, _DAY = 3600, 86400
_ROUND_SECONDS = 2
_SKIPPED_DAYS = 365
"""For the record of an instance that is in no study, unless `history_days` is set."""
_JUMP_SECONDS = 600
_LONGEST_BREAK = 30 * _DAY
"""A node that starts longer than this after its last film may have a wrong clock."""

_log = logging.getLogger(__name__)


class Janitor(Loop):
    def __init__(self, config: Config, store: Store, journal: Journal) -> None:
        super().__init__("janitor")
        self._config, self._store, self._journal = config, store, journal
        now = time.time()
        last = jobs.last_arrival(store) or now
        self._clock_offset = (last if now - last > _LONGEST_BREAK else now) - time.monotonic()
        self._trusted_from = self._next_tidying = 0.0
        self._names_linger = False
        self._alerts: set[Alert] = set()

    def work(self) -> float:
        alerts = set(reading.alerts(self._store))
        for alert in alerts - self._alerts:
            self._journal.alerted(alert)
        self._alerts = alerts
        self._store.audit_files.catch_up()
        self._store.storage.drop_copies()
        while not self.stopped and any(gone := retention.expire(self._store, self._cutoffs())):
            self._names_linger |= gone[1]
        self._names_linger = self._names_linger and not self._store.database.erase_deleted()
        if time.monotonic() >= self._next_tidying and (now := self._trusted_time()) > 0:
            retention.correct_times(self._store, now)
            retention.sweep(self._store)
            self._next_tidying = time.monotonic() + 6 * _HOUR
        return _ROUND_SECONDS

    def _cutoffs(self) -> Cutoffs:
        now, config, history = self._trusted_time(), self._config, self._config.retention.history_days

        def ago(days: float | None) -> float:
            return -math.inf if days is None else now - days * _DAY if days else math.inf

        # Films whose results the PACS has are worth less than room for new ones.
        storage = self._store.storage
        tight = storage.takes_disk and storage.free_bytes() < 2 * config.limits.free_megabytes * MEGABYTE
        files, in_review = (ago(0 if tight else days) for days in (config.retention.days, config.review_days))
        return Cutoffs(files, in_review, ago(history), ago(_SKIPPED_DAYS if history is None else history))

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
