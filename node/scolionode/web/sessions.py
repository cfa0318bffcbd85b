"""Who is signed in. Held in memory, so that a restart signs everyone out and there is no key to keep."""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from scolionode.config.web import ROLES, Role


@dataclass(frozen=True)
class Notice:
    """What a button did, for the top of the next page."""

    text: str
    tone: Literal["good", "warn", "bad"] = "good"


@dataclass
class Session:
    user: str
    """The name in the audit record, which no other person has."""
    full_name: str
    role: Role
    used: float
    key: str = field(default_factory=secrets.token_urlsafe)
    """The cookie's value."""
    token: str = field(default_factory=secrets.token_urlsafe)
    """Goes in every form, to prove that the form is ours."""
    notice: Notice | None = None

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def take_notice(self) -> Notice | None:
        notice, self.notice = self.notice, None
        return notice


class Sessions:
    def __init__(self, idle_seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._idle_seconds, self._clock = idle_seconds, clock
        self._open: dict[str, Session] = {}
        self._lock = threading.Lock()

    def start(self, user: str, full_name: str, role: Role) -> Session:
        session = Session(user, full_name, role, self._clock())
        with self._lock:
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

    def end(self, session: Session) -> None:
        with self._lock:
            self._open.pop(session.key, None)

    def _fresh(self, session: Session) -> bool:
        return self._clock() - session.used < self._idle_seconds
