"""The storage in a real S3 server."""

import os
import time
from contextlib import closing

import pytest
from pydantic import ValidationError

from scolionode.store import retention
from scolionode.store import s3 as module
from scolionode.store.errors import StoreError
from scolionode.store.opening import open_store
from tests.s3 import ACCESS_KEY, SECRET_KEY
from tests.servers import free_port
from tests.service.drawn import film
from tests.service.parts import configured


@pytest.fixture(params=["folder", "s3"])
def storage(request, tmp_path):
    keys = request.getfixturevalue("s3").settings() if request.param == "s3" else {"storage": str(tmp_path / "shared")}
    with closing(open_store(configured(tmp_path, **keys))) as store:
        yield store.storage


def put(storage, key, content=b"content"):
    with storage.incoming() as file:
        file.write(content)
        storage.put(key, file)


def test_both_kinds_of_storage_keep_list_and_delete_alike(storage, tmp_path):
    contents = {"films/large.dcm": os.urandom(9 * 2**20), "results/empty.hl7": b""}
    for key, content in contents.items():
        put(storage, key, content)
    listed = dict(storage.listing())
    assert listed.keys() == contents.keys() and all(abs(written - time.time()) < 600 for written in listed.values())
    for key, content in contents.items():
        with storage.opened(key) as file:
            assert file.read() == storage.path(key).read_bytes() == content
        path = storage.path(key)
        storage.delete(key), storage.delete(key)
        with storage.opened(key) as file:
            assert (file, storage.path(key), path.exists()) == (None, None, False)
    assert not list(storage.listing()) and not list(tmp_path.glob("*/incoming/*"))


def test_two_nodes_report_one_study_and_forgetting_it_empties_the_bucket(make_rig, tmp_path, postgres, s3):
    keys = postgres.settings(tmp_path) | s3.settings()
    first = make_rig(tmp_path / "first", **keys)
    second = make_rig(tmp_path / "second", first.peers, "second", **keys)
    first.receive(frontal := film())
    second.send(film(view="lateral", StudyInstanceUID=frontal.StudyInstanceUID))
    ((_, report),) = first.pacs.reports()
    assert [each.status for each in report.films] == ["measured", "measured"]
    retention.forget(first.store, frontal.PatientID)
    assert not list(second.store.storage.listing())


def test_copies_in_the_spool_go_when_they_are_old_or_too_many(tmp_path, s3, monkeypatch):
    with closing(open_store(configured(tmp_path, **s3.settings()))) as store:
        keys = [f"films/{number}.dcm" for number in range(3)]
        for key in keys:
            put(store.storage, key)
        paths = [store.path(key) for key in keys]
        for path, age in zip(paths, (4000, 20, 10), strict=True):
            os.utime(path, (time.time() - age,) * 2)
        store.storage.drop_copies()
        assert [path.exists() for path in paths] == [False, True, True]
        monkeypatch.setattr(module, "_COPIES_BYTES", len(b"content"))
        store.path(keys[1]), store.storage.drop_copies()
        assert [path.exists() for path in paths] == [False, True, False]
        assert store.path(keys[0]).read_bytes() == b"content"


def test_an_emptied_bucket_is_away_and_has_not_merely_lost_a_file(tmp_path, s3):
    keys = s3.settings()
    with closing(open_store(configured(tmp_path, **keys))) as store:
        s3.client.delete_object(Bucket="scolionode", Key=f"{keys['storage'].split('/')[-1]}/identity")
        assert "is away" in store.problems()[0]
        with pytest.raises(StoreError, match="lost its object identity"):
            store.path("films/any.dcm")


def test_the_usual_aws_variables_do_in_place_of_the_section(tmp_path, s3, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
    with closing(open_store(configured(tmp_path, storage=s3.settings()["storage"]))) as store:
        assert not store.problems()


def test_each_mistake_is_named_and_no_key_is_shown(tmp_path, s3):
    mistakes = {
        "s3.secret_key is wrong": s3.settings(secret_key=f"{SECRET_KEY}-wrong"),
        "does not know s3.access_key": s3.settings(access_key="unknown"),
        "no such bucket": s3.settings() | {"storage": "s3://absent"},
        "does not answer": s3.settings(endpoint=f"http://127.0.0.1:{free_port()}"),
    }
    for cause, keys in mistakes.items():
        with pytest.raises(StoreError, match=cause) as raised:
            open_store(configured(tmp_path, **keys))
        assert SECRET_KEY not in str(raised.value)


@pytest.mark.parametrize(
    "keys",
    [
        {"storage": "s3://key:secret@bucket"},
        {"storage": "https://s3.example.org/bucket"},
        {"storage": "s3://bucket", "s3": {"endpoint": "http://key:secret@127.0.0.1"}},
        {"storage": "s3://bucket", "s3": {"endpoint": "127.0.0.1:9000"}},
        {"storage": "s3://bucket", "s3": {"access_key": "alone"}},
        {"storage": "bucket", "s3": {"endpoint": "http://127.0.0.1"}},
    ],
)
def test_a_login_in_a_url_and_half_a_setting_are_refused(tmp_path, keys):
    with pytest.raises(ValidationError):
        configured(tmp_path, **keys)
