import re
import socket
from http.client import HTTPConnection

import pytest

from scolionode.web.app import page_app
from tests.web.sites import PASSWORD


@pytest.fixture(scope="module")
def routes(site):
    """Every method and path of the page, so that a new one is tested too."""
    rules = page_app(site.node, site.node.config.web).url_map.iter_rules()
    return [
        (method, re.sub("<.*>", "1", rule.rule))
        for rule in rules
        for method in rule.methods & {"GET", "POST"}
        if rule.endpoint != "static"
    ]


def test_only_the_login_and_the_probes_are_open(routes, stranger):
    answers = {(method, path): stranger.request(method, path, allow_redirects=False) for method, path in routes}
    open_paths = {path for (_, path), answer in answers.items() if answer.status_code != 303}
    assert open_paths == {"/login", "/healthz", "/readyz", "/metrics"}
    assert not any("TEST" in answer.text for answer in answers.values())


def test_every_button_needs_its_token(routes, admin):
    buttons = [path for method, path in routes if method == "POST" and path not in ("/login", "/logout")]
    assert buttons
    for token in ({}, {"token": "wröng"}):
        assert {admin.post(path, token).status_code for path in buttons} == {403}


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_another_site_can_neither_press_nor_sign_in(admin, stranger, headers):
    assert admin.press("/logout", headers=headers).status_code == 403
    assert stranger.sign_in(headers=headers).status_code == 403
    assert not stranger.cookies


def test_a_viewer_changes_nothing_and_a_reviewer_leaves_the_queues_alone(site, routes, stranger):
    buttons = [path for method, path in routes if method == "POST" and path not in ("/login", "/logout")]
    assert stranger.sign_in(user="viewer").ok
    assert {stranger.press(path).status_code for path in buttons} == {403}
    assert site.audited("denied")[-1]["user"] == "viewer"
    assert "Echo</button>" not in stranger.get("/").text
    stranger.sign_in(user="reviewer")
    assert {stranger.press(path).status_code for path in buttons if path.startswith(("/jobs", "/dest"))} == {403}


def test_signing_out_works_in_a_tab_from_an_earlier_sign_in(admin):
    cookies = admin.cookies.get_dict()
    assert admin.post("/logout", {"token": "earlier"}).url.endswith("/login")
    assert admin.get("/", cookies=cookies, allow_redirects=False).status_code == 303


def test_an_expired_sign_in_says_so_and_returns_to_the_page(site, stranger):
    assert "has expired" not in stranger.get("/jobs/1").text
    stranger.cookies.set(f"scolionode-{site.node.store.identity[:8]}", "expired")
    pressed = stranger.post("/jobs/1/rerun", headers={"Referer": f"{site.url}/jobs/1"})
    for answer in (stranger.get("/jobs/1"), pressed):
        assert "has expired" in answer.text
        assert 'action="/login?next=/jobs/1"' in answer.text


def test_a_wrong_password_is_recorded_without_what_was_typed(site, stranger):
    answer = stranger.post("/login", {"user": PASSWORD, "password": "admin"})
    assert (answer.status_code, "is wrong" in answer.text, len(stranger.cookies)) == (403, True, 0)
    assert set(site.audited("sign-in-failed")[-1]) == {"version", "time", "event", "address"}


def test_signing_out_ends_the_session_on_the_node(admin):
    cookies = admin.cookies.get_dict()
    admin.press("/logout")
    assert admin.get("/", cookies=cookies, allow_redirects=False).status_code == 303


@pytest.mark.parametrize(
    ("wanted", "target"),
    [
        ("/jobs/1", "/jobs/1"),
        ("/?state=failed", "/?state=failed"),
        *(
            (elsewhere, "/")
            for elsewhere in ("//example.org", "/\\example.org", "/\t/example.org", "http://example.org")
        ),
    ],
)
def test_signing_in_leads_on_only_within_the_page(stranger, wanted, target):
    assert stranger.sign_in(params={"next": wanted}, allow_redirects=False).headers["Location"] == target


def test_patient_data_is_not_cached_or_framed(admin, stranger):
    for path in ("/", "/jobs/1", "/jobs/1/overlay.png", "/nowhere"):
        headers = admin.get(path).headers
        assert headers["Cache-Control"] == "no-store"
        assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    cookie = stranger.sign_in(allow_redirects=False).headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=Lax" in cookie


@pytest.mark.parametrize("path", ["/login", "/measure", "/healthz"])
def test_a_huge_request_is_refused_before_it_is_sent(site, admin, path):
    connection = HTTPConnection("127.0.0.1", site.node.config.web.port, timeout=120)
    cookie = "; ".join(f"{name}={value}" for name, value in admin.cookies.items())
    form = {"Content-Type": "multipart/form-data; boundary=x", "Content-Length": str(10**11), "Cookie": cookie}
    connection.request("POST", path, headers=form)
    assert connection.getresponse().status == 413
    connection.close()


def test_silent_connections_lock_nobody_out(site, stranger):
    silent = [socket.create_connection(("127.0.0.1", site.node.config.web.port)) for _ in range(8)]
    assert stranger.get("/healthz").ok
    for connection in silent:
        connection.close()
