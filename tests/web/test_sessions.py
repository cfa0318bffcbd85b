import pytest

from scolionode.web.sessions import MAX_FAILURES, Sessions, TooManyFailuresError


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def sessions(clock):
    return Sessions({"admin": "pässword"}, idle_seconds=100, clock=clock)


@pytest.mark.parametrize(("user", "password"), [("admin", "password"), ("admin", ""), ("nobody", ""), ("", "pässword")])
def test_wrong_logins(sessions, user, password):
    assert sessions.sign_in(user, password, "here") is None


def test_only_the_users_own_requests_keep_a_session_open(sessions, clock):
    watched, used = (sessions.sign_in("admin", "pässword", "here") for _ in range(2))
    clock.now = 90
    assert sessions.find(watched.key, renew=False) is watched
    assert sessions.find(used.key, renew=True) is used
    clock.now = 110
    assert sessions.find(watched.key, renew=True) is None
    assert sessions.find(used.key, renew=True) is used


def test_guessing_locks_that_address_alone_for_a_minute(sessions, clock):
    for _ in range(MAX_FAILURES):
        sessions.sign_in("admin", "guess", "there")
    with pytest.raises(TooManyFailuresError):
        sessions.sign_in("admin", "pässword", "there")
    assert sessions.sign_in("admin", "pässword", "here")
    clock.now = 61
    assert sessions.sign_in("admin", "pässword", "there")
