"""Checking the password of a user in the configuration."""

import hmac
import threading
from collections.abc import Iterable

from limits import RateLimitItemPerMinute
from limits.storage import Storage
from limits.strategies import FixedWindowRateLimiter
from werkzeug.security import check_password_hash

from scolionode.config.web import User
from scolionode.store import sign_ins
from scolionode.store.errors import StoreError
from scolionode.store.store import Store

FAILURES = RateLimitItemPerMinute(10)
"""Wrong passwords from one address, at all nodes together."""


class TooManyFailuresError(Exception):
    pass


class Passwords:
    """It calls `limits` itself. Flask-Limiter counts a failure only after the request, so parallel guesses pass it."""

    def __init__(self, users: Iterable[User], store: Store) -> None:
        self._users, self._limiter = {user.name: user for user in users}, FixedWindowRateLimiter(_Counts(store))
        # One check at a time also bounds the memory that scrypt takes.
        self._lock = threading.Lock()

    def check(self, name: str, password: str, address: str) -> User | None:
        """None for a wrong name or password. Raises `TooManyFailuresError` without looking at either."""
        with self._lock:
            if not self._limiter.test(FAILURES, address):
                raise TooManyFailuresError
            # An unknown name takes as long as a known one.
            user = self._users.get(name) or max(self._users.values(), key=lambda u: bool(u.password_hash), default=None)
            if user and _matches(user, password) and user.name == name:
                return user
            self._limiter.hit(FAILURES, address)
            return None


def _matches(user: User, password: str) -> bool:
    if user.password_hash:
        return check_password_hash(user.password_hash.get_secret_value(), password)
    return bool(user.password and hmac.compare_digest(password.encode(), user.password.get_secret_value().encode()))


class _Counts(Storage):
    """The database, as `limits` wants its storage."""

    STORAGE_SCHEME = None
    base_exceptions = StoreError

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store

    def incr(self, key: str, expiry: int, amount: int = 1) -> int:
        return sign_ins.count(self._store, key, amount, expiry)

    def get(self, key: str) -> int:
        return sign_ins.counted(self._store, key)[0]

    def get_expiry(self, key: str) -> float:
        return sign_ins.counted(self._store, key)[1]

    def check(self) -> bool:
        return not self._store.problems()

    def reset(self) -> int:
        return sign_ins.clear_counts(self._store)

    def clear(self, key: str) -> None:
        sign_ins.clear_counts(self._store, key)
