"""Who is signed in. Held in memory, so that a restart signs everyone out and there is no key to keep."""

import hmac
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

MAX_FAILURES = 10
"""Wrong passwords from one address in a minute."""


class TooManyFailuresError(Exception):
    pass


@dataclass(frozen=True)
class Notice:
    """What a button did, for the top of the next page."""

    text: str
    tone: Literal["good", "warn", "bad"] = "good"


@dataclass
class Session:
    user: str
    used: float
    key: str = field(default_factory=secrets.token_urlsafe)
    """The cookie's value."""
    token: str = field(default_factory=secrets.token_urlsafe)
    """Goes in every form, to prove that the form is ours."""
    notice: Notice | None = None

    def take_notice(self) -> Notice | None:
        notice, self.notice = self.notice, None
        return notice


def same(text: str, other: str) -> bool:
    """Compares in a time that tells nothing about a secret."""
    return hmac.compare_digest(text.encode(), other.encode())


class Sessions:
    def __init__(
        self, passwords: Mapping[str, str], idle_seconds: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._passwords, self._idle_seconds, self._clock = passwords, idle_seconds, clock
        self._open: dict[str, Session] = {}
        self._failures: deque[tuple[float, str]] = deque()
        self._lock = threading.Lock()

    def sign_in(self, user: str, password: str, address: str) -> Session | None:
        """None for a wrong name or password. Raises `TooManyFailuresError` without looking at either."""
        now = self._clock()
        with self._lock:
            while self._failures and self._failures[0][0] < now - 60:
                self._failures.popleft()
            if sum(failed == address for _, failed in self._failures) >= MAX_FAILURES:
                raise TooManyFailuresError
            if not (same(password, self._passwords.get(user, "")) and user in self._passwords):
                self._failures.append((now, address))
                return None
            session = Session(user, now)
            self._open = {key: old for key, old in self._open.items() if self._fresh(old)} | {session.key: session}
            return session

    def find(self, key: str, *, renew: bool) -> Session | None:
        with self._lock:
            session = self._open.get(key)
            if session is None or not self._fresh(session):
                return None
            if renew:
                session.used = self._clock()
            return session

    def sign_out(self, session: Session) -> None:
        with self._lock:
            self._open.pop(session.key, None)

    def _fresh(self, session: Session) -> bool:
        return self._clock() - session.used < self._idle_seconds
