"""Sign-ins, tokens and the throttle, at two nodes that share a store."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from flask import g
from sqlalchemy import select, update

from scolionode.config.web import User
from scolionode.store import schema, sign_ins
from scolionode.store.opening import open_store
from scolionode.web.app import page_app
from scolionode.web.context import current_session
from scolionode.web.passwords import FAILURES, Passwords, TooManyFailuresError
from scolionode.web.sessions import Notice
from tests.service.parts import configured

ADMIN = {"name": "admin", "role": "admin", "password": "pässword"}


def whoami():
    return f"{g.session.user} token={g.session.token} {g.session.take_notice()}"


def press():
    current_session().notice = Notice("Pressed.", "warn")
    return "done"


@pytest.fixture
def start_node(tmp_path, either_store, request):
    """Gives a function that asks a node with these users, as one and the same browser."""
    cookies = {}

    def start(*users):
        config = configured(tmp_path, web={"users": users or [ADMIN]}, **either_store)
        store = open_store(config)
        request.addfinalizer(store.close)
        app = page_app(SimpleNamespace(config=config, store=store), config.web)
        app.add_url_rule("/whoami", view_func=whoami)
        app.add_url_rule("/press", view_func=press, methods=["POST"])

        def ask(path, headers=None, **form):
            client = app.test_client()
            for name, value in cookies.items():
                client.set_cookie(name, value)
            answer = client.open(path, method="POST" if form else "GET", data=form, headers=headers)
            cookies.update(line.partition(";")[0].split("=") for line in answer.headers.getlist("Set-Cookie"))
            return answer

        ask.store, ask.cookies = store, cookies
        return ask

    return start


def sign_in(node, **options):
    return node("/login", user="admin", password="pässword", **options)


def let_pass(store, seconds):
    with store.writing() as db:
        for table in (schema.sessions, schema.throttles):
            db.execute(update(table).values(until=table.c.until - seconds))


def test_any_node_serves_a_signed_in_browser_and_takes_its_token(start_node):
    first, second = start_node(), start_node()
    sign_in(first)
    token = re.search(r"token=(\S+)", second("/whoami").text)[1]
    assert first("/press", token=token).text == second("/press", {"X-Token": token}, other="").text == "done"
    assert ["Pressed." in node("/whoami").text for node in (first, second)] == [True, False]
    earlier = dict(first.cookies)
    sign_in(second)
    assert first.cookies != earlier and first("/press", token=token).status_code == 403
    latest = dict(first.cookies)
    second("/logout", token="")
    for cookies in (earlier, latest):
        first.cookies.update(cookies)
        assert first("/whoami").status_code == 303


def test_only_the_users_own_requests_keep_a_session_open(start_node):
    node = start_node()
    sign_in(node)
    for headers in (None, None, {"X-Refresh": "yes"}):
        let_pass(node.store, 20 * 60)
        assert node("/whoami", headers).status_code == 200
    let_pass(node.store, 20 * 60)
    assert "expired" in node("/whoami").location


def test_a_session_outlasts_a_restart_unless_its_login_has_changed(start_node):
    sign_in(start_node())
    assert start_node(ADMIN, ADMIN | {"name": "new"})("/whoami").status_code == 200
    for change in ({"password": "another one"}, {"role": "viewer"}, {"name": "another"}):
        assert start_node(ADMIN | change)("/whoami").status_code == 303


def test_a_slow_request_does_not_undo_a_sign_out_and_the_database_holds_no_cookie(start_node):
    node = start_node()
    sign_in(node)
    (cookie,) = node.cookies.values()
    with node.store.reading() as db:
        (row,) = db.execute(select(schema.sessions))
    assert cookie not in str(row) and "pässword".encode() not in row.content
    node("/logout", token="")
    sign_ins.change_session(node.store, cookie, row.content), sign_ins.renew_session(node.store, cookie, 60)
    assert sign_ins.find_session(node.store, cookie) is None


def test_the_cookie_is_secure_behind_a_proxy_that_does_the_tls(start_node):
    node = start_node()
    assert "Secure" not in sign_in(node).headers["Set-Cookie"]
    assert "Secure" in sign_in(node, headers={"Origin": "https://localhost"}).headers["Set-Cookie"]


@pytest.mark.parametrize(("user", "password"), [("admin", "password"), ("admin", ""), ("nobody", ""), ("", "pässword")])
def test_wrong_logins(store, user, password):
    assert Passwords([User(**ADMIN)], store).check(user, password, "here") is None


def test_wrong_passwords_lock_that_address_alone_at_every_node_for_a_minute(tmp_path, either_store):
    with closing(open_store(configured(tmp_path, **either_store))) as store:
        first, second = (Passwords([User(**ADMIN)], store) for _ in range(2))
        with ThreadPoolExecutor(8) as pool:
            tries = [pool.submit(first.check, "admin", "wrong", "there") for _ in range(FAILURES.amount + 5)]
        assert sum(not each.exception() for each in tries) == FAILURES.amount
        with pytest.raises(TooManyFailuresError):
            second.check("admin", "pässword", "there")
        assert all(second.check("admin", "pässword", "here") for _ in range(FAILURES.amount + 1))
        let_pass(store, 61)
        assert second.check("admin", "pässword", "there")
