import pytest

from tests.web.sites import Client, running_site


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    with running_site(tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture
def stranger(site):
    with Client(site.url) as client:
        yield client


@pytest.fixture
def admin(site):
    with Client(site.url) as client:
        assert client.sign_in().ok
        yield client
