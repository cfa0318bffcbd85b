import pytest
from playwright.sync_api import expect, sync_playwright

from tests.needs import program
from tests.web.browsing import PATIENCE_MS
from tests.web.desk import Desk
from tests.web.sites import Client, running_site, web


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    with running_site(tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def stranger(site):
    with Client(site.url) as client:
        yield client


@pytest.fixture
def admin(site):
    with Client(site.url) as client:
        assert client.sign_in().ok
        yield client


@pytest.fixture
def make_desk(make_rig, tmp_path, request):
    def make(**keys):
        desk = Desk(make_rig(tmp_path, web=web(), **keys))
        request.addfinalizer(desk.close)
        return desk

    return make


@pytest.fixture
def desk(make_desk):
    return make_desk()
