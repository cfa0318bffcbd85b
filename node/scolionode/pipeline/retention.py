"""Deletes what is finished and delivered, when its time has come."""

import math
import time

from scolionode.config.schema import MEGABYTE, Config
from scolionode.pipeline.journal import Journal
from scolionode.pipeline.loop import Loop
from scolionode.spool import Spool

_DAY = 86400
_LONGEST_SLEEP = 3600
"""The clock can be set while the thread sleeps."""


class Janitor(Loop):
    def __init__(self, config: Config, spool: Spool, journal: Journal) -> None:
        super().__init__("janitor")
        self._spool, self._journal = spool, journal
        self._keep_files = config.retention.days * _DAY
        self._keep_records = max(config.retention.history_days * _DAY, self._keep_files)
        self._tight = 2 * config.limits.free_megabytes * MEGABYTE

    def work(self) -> float:
        while not self.stopped:
            now = time.time()
            # Films whose results the PACS has are worth less than room for new ones.
            keep_files = 0 if self._spool.free_bytes() < self._tight else self._keep_files
            files_before, records_before = now - keep_files, now - self._keep_records
            files, records = (self._spool.first_settled(has_film=kept) or math.inf for kept in (True, False))
            if files <= files_before:
                for job in self._spool.delete_files(files_before):
                    self._journal.audit.record("deleted", job=job)
            elif records <= records_before:
                self._spool.forget(records_before)
            else:
                return min(files - files_before, records - records_before, _LONGEST_SLEEP)
        return 0
