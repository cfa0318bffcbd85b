"""Checking the password of a user in the configuration."""

import hmac
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable

from werkzeug.security import check_password_hash

from scolionode.config.web import User

MAX_FAILURES = 10
"""Wrong passwords from one address in a minute."""


class TooManyFailuresError(Exception):
    pass


def same(text: str, other: str) -> bool:
    """Compares in a time that tells nothing about a secret."""
    return hmac.compare_digest(text.encode(), other.encode())


class Passwords:
    def __init__(self, users: Iterable[User], clock: Callable[[], float] = time.monotonic) -> None:
        self._users, self._clock = {user.name: user for user in users}, clock
        self._failures: deque[tuple[float, str]] = deque()
        # One check at a time also bounds the memory that scrypt takes.
        self._lock = threading.Lock()

    def check(self, name: str, password: str, address: str) -> User | None:
        """None for a wrong name or password. Raises `TooManyFailuresError` without looking at either."""
        with self._lock:
            now = self._clock()
            while self._failures and self._failures[0][0] < now - 60:
                self._failures.popleft()
            if sum(failed == address for _, failed in self._failures) >= MAX_FAILURES:
                raise TooManyFailuresError
            # An unknown name takes as long as a known one.
            user = self._users.get(name) or max(self._users.values(), key=lambda u: bool(u.password_hash), default=None)
            if user and _matches(user, password) and user.name == name:
                return user
            self._failures.append((now, address))
            return None


def _matches(user: User, password: str) -> bool:
    if user.password_hash:
        return check_password_hash(user.password_hash.get_secret_value(), password)
    return user.password is not None and same(password, user.password.get_secret_value())
