"""What `check` says of the database and the storage."""

from contextlib import closing

import psycopg
import pytest

from scolionode.setup.store_checks import check_store
from scolionode.store.opening import open_store
from tests.s3 import SECRET_KEY
from tests.servers import free_port
from tests.service.parts import add_film, configured
from tests.stores import PASSWORD


def checked(folder, **keys):
    """The verdict and the text, by subject."""
    lines = list(check_store(configured(folder, **keys)))
    assert not any(secret in str(line) for secret in (PASSWORD, SECRET_KEY) for line in lines)
    return {line.subject: f"{line.verdict} {line.text}" for line in lines}


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        return connection.execute(statement).rowcount


@pytest.mark.parametrize("kind", ["folder", "s3"])
def test_a_new_store_passes_untouched_and_then_only_with_its_own_storage(request, tmp_path, postgres, kind):
    def new_store(name):
        return postgres.settings(tmp_path / name) | (request.getfixturevalue("s3").settings() if kind == "s3" else {})

    keys, other = new_store("first"), new_store("second")
    lines = checked(tmp_path, **keys)
    assert lines["database"].startswith("ok PostgreSQL") and "is empty" in lines["database"]
    assert lines["storage"].startswith("ok")
    assert not execute(keys["database"], "SELECT FROM pg_tables WHERE schemaname = 'public'")
    assert not list(tmp_path.iterdir())

    with closing(open_store(configured(tmp_path, **keys))) as store:
        add_film(store)
    assert [text.split()[0] for text in checked(tmp_path, **keys).values()] == ["ok", "ok"]
    assert "is not that of this database" in checked(tmp_path, **keys | {"storage": other["storage"]})["storage"]
    assert "another database's films" in checked(tmp_path, **keys | {"database": other["database"]})["storage"]


def test_each_fault_of_the_database_is_named(tmp_path, postgres):
    keys = postgres.settings(tmp_path)
    url = keys["database"]
    execute(url, f"CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}'")
    execute(url, "CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    faults = {
        "password authentication failed": url.replace(PASSWORD, f"{PASSWORD}-wrong"),
        "does not exist": postgres.url("absent"),
        "Connection refused": url.replace(f":{postgres.port}/", f":{free_port()}/"),
        "percent-encode": url.replace(PASSWORD, f"{PASSWORD}%zz"),
        "may not make tables": url.replace("test:", "guest:"),
        "its encoding is LATIN1": postgres.url("latin"),
        "read-only": f"{url}?options=-cdefault_transaction_read_only%3Don",
        "synchronous_commit": f"{url}?options=-csynchronous_commit%3Doff",
    }
    for cause, wrong in faults.items():
        line = checked(tmp_path, **keys | {"database": wrong})["database"]
        assert line.startswith("FAIL") and cause in line
    execute(url, "CREATE TABLE alembic_version AS SELECT '99' AS version_num")
    assert "FAIL a newer scolionode" in checked(tmp_path, **keys)["database"]


def test_a_storage_that_cannot_be_used_fails(tmp_path, s3):
    (tmp_path / "file").touch()
    assert checked(tmp_path, storage=str(tmp_path / "file"))["storage"].startswith("FAIL")
    assert "FAIL" in (line := checked(tmp_path, **s3.settings(secret_key="wrong"))["storage"]) and "secret_key" in line
