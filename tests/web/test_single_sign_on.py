"""Against npm's oidc-provider, which `.ci/tools/oidc-provider` installs."""

import re
import subprocess
from pathlib import Path
from urllib.parse import urljoin

import pytest
import requests
from flask import g

from scolionode.config.web import WebSettings
from scolionode.web.app import page_app
from tests.needs import program, require
from tests.servers import free_port, listening, wait_for

LIBRARY = Path(__file__).parents[2] / ".cache/oidc-provider/node_modules/oidc-provider/lib/index.js"
SECRET = "not a real secret"


@pytest.fixture(scope="module")
def issuer():
    require(LIBRARY.exists(), "an OpenID Connect provider: run .ci/tools/oidc-provider")
    port = free_port()
    arguments = [LIBRARY, str(port), "http://localhost/login/sso/done", SECRET]
    with subprocess.Popen([program("node"), Path(__file__).with_name("provider.mjs"), *arguments]) as process:
        try:
            assert wait_for(lambda: listening(port) or process.poll()) is True
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def client_of(site, issuer, secret=SECRET, **keys):
    roles = {"viewer": ["surgeon", "radiologist"], "reviewer": "radiologist"}
    settings = {"issuer": issuer, "client_id": "scolionode", "client_secret": secret, "roles": roles} | keys
    return page_app(site.node, WebSettings(single_sign_on=settings)).test_client()


def way_back(client, login, cookies=None):
    """Fills in the provider's forms, and returns the address at the node to which it then sends the browser."""
    url, form = client.get("/login/sso?next=/jobs/1").location, None
    with requests.Session() as browser:
        browser.trust_env, browser.cookies = False, browser.cookies if cookies is None else cookies
        while not url.startswith("http://localhost"):
            answer = browser.request("POST" if form else "GET", url, data=form, allow_redirects=False, timeout=120)
            answer.raise_for_status()
            # The provider's own page ends the previous person's session with a form that posts itself.
            ending = re.search('<form method="post" action="(.+?)"', answer.text)
            prompt = re.search('name="prompt" value="(.+?)"', answer.text)
            form = prompt and {"prompt": prompt[1], "login": login, "password": "any"}
            form = dict(re.findall('name="(.+?)" value="(.*?)"', answer.text)) if ending else form
            url = urljoin(url, ending[1] if ending else answer.headers.get("Location", ""))
    return url


@pytest.mark.parametrize(("login", "role"), [("radiologist", "reviewer"), ("surgeon", "viewer")])
def test_a_group_gives_its_highest_role_and_the_page_asked_for_follows(site, issuer, login, role):
    client = client_of(site, issuer)
    assert client.get(way_back(client, login)).location == "/jobs/1"
    assert f"Test {login}" in client.get("/jobs/1").text
    assert site.audited("sign-in")[-1].items() >= {"user": f"sso:{login}", "role": role}.items()


def test_an_account_in_no_listed_group_is_told_so(site, issuer):
    client = client_of(site, issuer)
    assert "in no group" in client.get(way_back(client, "porter")).text
    assert client.get("/").status_code == 303


def test_the_next_person_at_a_workstation_is_asked_who_they_are(site, issuer):
    client, cookies = client_of(site, issuer), requests.cookies.RequestsCookieJar()
    client.get(way_back(client, "radiologist", cookies))
    client.post("/logout")
    client.get(way_back(client, "surgeon", cookies))
    assert [each["user"] for each in site.audited("sign-in")[-2:]] == ["sso:radiologist", "sso:surgeon"]


@pytest.mark.parametrize(
    ("login", "keys"),
    [
        ("keycloak", {"groups_claim": "realm_access.roles", "scopes": ["profile", "roles"]}),
        ("paths", {}),
        ("entra-roles", {"groups_claim": "roles"}),
    ],
)
def test_the_documented_settings_of_other_providers(site, issuer, login, keys):
    client = client_of(site, issuer, **keys)
    assert client.get(way_back(client, login)).location == "/jobs/1"
    assert site.audited("sign-in")[-1].items() >= {"user": f"sso:{login}", "role": "reviewer"}.items()


@pytest.mark.parametrize(
    ("login", "words"),
    [("porter", 'holds ["porter"]'), ("keycloak", "groups is missing; check"), ("entra-overage", "too many groups")],
)
def test_the_log_says_why_there_was_no_role_and_the_link_is_kept(site, issuer, caplog, login, words):
    client = client_of(site, issuer)
    page = client.get(way_back(client, login)).text
    assert words in caplog.text and 'action="/login?next=/jobs/1"' in page


def test_a_login_is_not_taken_for_a_persons_name(site, issuer):
    with client_of(site, issuer) as client:
        client.get(way_back(client, "nameless"))
        assert (g.session.user, g.session.full_name) == ("sso:nameless", "")


def test_an_answer_is_good_only_in_the_browser_that_asked(site, issuer):
    client = client_of(site, issuer)
    other = client.application.test_client()
    assert other.get(way_back(client, "radiologist")).status_code == 403
    assert other.get("/").status_code == 303


def test_a_wrong_secret_and_a_provider_that_is_down_get_a_message(site, issuer):
    client = client_of(site, issuer, "a wrong secret")
    assert "did not succeed" in client.get(way_back(client, "radiologist")).text
    assert "does not answer" in client_of(site, f"http://127.0.0.1:{free_port()}").get("/login/sso").text
