"""How much of the queue's time one PACS may cost."""

from threading import Lock
from time import monotonic

REST = 60.0
"""Seconds for which a PACS is not asked after it has used up a film's whole time limit for nothing."""


class TimeBudget:
    """Over a long run, films wait for a PACS half of the time at most. A few slow answers in a row are forgiven."""

    def __init__(self, timeout: float) -> None:
        self._forgiven = 2 * timeout
        self._repaid_at = 0.0
        self._lock = Lock()

    @property
    def exhausted(self) -> bool:
        return monotonic() < self._repaid_at - self._forgiven

    def spend(self, seconds: float, in_vain: bool) -> None:
        """Count a wait that has just ended."""
        now = monotonic()
        with self._lock:
            self._repaid_at = max(self._repaid_at, now - seconds) + 2 * seconds
            if in_vain:
                self._repaid_at = max(self._repaid_at, now + self._forgiven + REST)
