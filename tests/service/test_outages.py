"""A real node whose database or storage goes away."""

from contextlib import closing

import psutil
import pytest

from scolionode.store import database
from scolionode.store.errors import StoreError
from scolionode.store.opening import open_store
from tests.nodes import send, serve, settings
from tests.s3 import SECRET_KEY
from tests.servers import free_port, listening, wait_for
from tests.service.parts import add_film, configured, scrap
from tests.stores import PASSWORD
from tests.web.sites import Client, web


@pytest.mark.parametrize("kind", ["folder", "s3"])
def test_senders_are_told_to_try_again_and_the_node_recovers_by_itself(request, tmp_path, postgres, pacs, kind):
    keys, page = postgres.settings(tmp_path), web()
    folder, unmounted = tmp_path / "storage", tmp_path / "unmounted"
    outages = {
        "database": (postgres.stop, postgres.start),
        "storage": (lambda: folder.rename(unmounted), lambda: unmounted.rename(folder)),
    }
    if kind == "s3":
        s3 = request.getfixturevalue("s3")
        keys, outages = keys | s3.settings(), {"storage": (s3.stop, s3.start)}
    listen = {"port": free_port()}
    configuration = settings(tmp_path, pacs.port, listen=listen, web=page, logging={"level": "debug"}, **keys)
    said = []
    with serve(tmp_path, configuration) as node, Client(f"http://127.0.0.1:{page['port']}") as browser:
        try:
            wait_for(lambda: listening(page["port"]) and browser.get("/readyz").ok)
            assert browser.sign_in().ok
            for part, (stop, start) in outages.items():
                # The PACS is busy, so the first film's results are still in the store when that goes.
                pacs.status, before, during = 0xA700, scrap(), scrap()
                assert send(listen["port"], before).Status == 0
                wait_for(lambda before=before: pacs.of(before))
                stop()
                try:
                    refusal, readiness, status_page = send(listen["port"], during), *map(browser.get, ("/readyz", "/"))
                    assert (refusal.Status, readiness.status_code, browser.get("/healthz").ok) == (0xA700, 503, True)
                    assert part in readiness.text and part in status_page.text and status_page.status_code != 500
                    assert "scolionode_ready 0" in browser.get("/metrics").text
                    said += [refusal.ErrorComment, readiness.text, status_page.text]
                    pacs.status, pacs.received[:] = 0, []
                finally:
                    start()
                wait_for(lambda: browser.get("/readyz").ok)
                assert send(listen["port"], during).Status == 0
                for each in (before, during):
                    wait_for(lambda each=each: len({result.SOPInstanceUID for result in pacs.of(each)}) == 2)
                assert "Sign out" in browser.get("/").text
        finally:
            node.terminate()
    said.append((tmp_path / "node.log").read_text())
    assert node.returncode == 0 and not any(secret in text for secret in (PASSWORD, SECRET_KEY) for text in said)


def test_a_frozen_database_is_away_too_and_a_restarted_one_is_not(tmp_path, postgres, monkeypatch):
    with closing(open_store(configured(tmp_path, **postgres.settings(tmp_path)))) as store:
        postgres.stop(), postgres.start()
        assert add_film(store)
        server = psutil.Process(int((postgres.folder / "data/postmaster.pid").read_text().split()[0]))
        frozen = [server, *server.children()]
        with monkeypatch.context() as patch:
            patch.setattr(database, "_ANSWER_SECONDS", 0.2)
            try:
                for each in frozen:
                    each.suspend()
                assert store.problems() == ["Cannot use the database: it does not answer"]
                with pytest.raises(StoreError, match="timeout"):
                    add_film(store)
            finally:
                for each in frozen:
                    each.resume()
        assert not store.problems() and add_film(store)
