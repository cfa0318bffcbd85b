import pytest

from scolionode.config.web import User
from scolionode.web.passwords import MAX_FAILURES, Passwords, TooManyFailuresError
from scolionode.web.sessions import Sessions


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def passwords(clock):
    return Passwords([User(name="admin", password="pässword")], clock)


@pytest.mark.parametrize(("user", "password"), [("admin", "password"), ("admin", ""), ("nobody", ""), ("", "pässword")])
def test_wrong_logins(passwords, user, password):
    assert passwords.check(user, password, "here") is None


def test_only_the_users_own_requests_keep_a_session_open(clock):
    sessions = Sessions(100, clock)
    watched, used = (sessions.start("admin", "Admin", "admin") for _ in range(2))
    clock.now = 90
    assert sessions.find(watched.key, renew=False) is watched
    assert sessions.find(used.key, renew=True) is used
    clock.now = 110
    assert sessions.find(watched.key, renew=True) is None
    assert sessions.find(used.key, renew=True) is used


def test_guessing_locks_that_address_alone_for_a_minute(passwords, clock):
    for _ in range(MAX_FAILURES):
        passwords.check("admin", "guess", "there")
    with pytest.raises(TooManyFailuresError):
        passwords.check("admin", "pässword", "there")
    assert passwords.check("admin", "pässword", "here")
    clock.now = 61
    assert passwords.check("admin", "pässword", "there")
