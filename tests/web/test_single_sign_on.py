"""Against npm's oidc-provider, which `.ci/tools/oidc-provider` installs."""

import re
import subprocess
from pathlib import Path
from urllib.parse import urljoin

import pytest
import requests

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


def client_of(site, issuer, secret=SECRET):
    roles = {"viewer": ["surgeon", "radiologist"], "reviewer": "radiologist"}
    settings = {"issuer": issuer, "client_id": "scolionode", "client_secret": secret, "roles": roles}
    return page_app(site.node, WebSettings(single_sign_on=settings)).test_client()


def way_back(client, login):
    """Fills in the provider's two forms, and returns the address at the node to which it then sends the browser."""
    url, form = client.get("/login/sso?next=/jobs/1").location, None
    with requests.Session() as browser:
        browser.trust_env = False
        while not url.startswith("http://localhost"):
            answer = browser.request("POST" if form else "GET", url, data=form, allow_redirects=False, timeout=120)
            answer.raise_for_status()
            prompt = re.search('name="prompt" value="(.+?)"', answer.text)
            form = prompt and {"prompt": prompt[1], "login": login, "password": "any"}
            url = urljoin(url, answer.headers.get("Location", ""))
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


def test_an_answer_is_good_only_in_the_browser_that_asked(site, issuer):
    client = client_of(site, issuer)
    other = client.application.test_client()
    assert other.get(way_back(client, "radiologist")).status_code == 403
    assert other.get("/").status_code == 303


def test_a_wrong_secret_and_a_provider_that_is_down_get_a_message(site, issuer):
    client = client_of(site, issuer, "a wrong secret")
    assert "did not succeed" in client.get(way_back(client, "radiologist")).text
    assert "does not answer" in client_of(site, f"http://127.0.0.1:{free_port()}").get("/login/sso").text
