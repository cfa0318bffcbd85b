import re
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.web.sites import AWAY, Client

ROOT = Path(__file__).parents[2]


@pytest.fixture
def prober(site):
    with Client(f"http://127.0.0.1:{site.node.config.monitoring.port}") as client:
        yield client


def test_the_monitoring_port_has_the_probes_alone(prober):
    assert (prober.get("/healthz").text, prober.get("/readyz").text) == ("ok\n", "ok\n")
    assert {prober.get(path).status_code for path in ("/", "/login", "/jobs/1", "/static/page.css")} == {404}


def test_a_full_disk_fails_readiness_but_asks_for_no_restart(site, prober, admin, monkeypatch):
    monkeypatch.setattr(site.node.store.storage, "free_bytes", lambda: 1000)
    answer = prober.get("/readyz")
    assert (answer.status_code, answer.text) == (503, "the spool's disk is nearly full\n")
    assert prober.get("/healthz").ok
    assert "scolionode_ready 0" in prober.get("/metrics").text
    assert "<h1>Not ready</h1>" in admin.get("/").text
    assert 'data-limit="0"' in admin.get("/measure").text


def test_metrics_tell_what_happened_and_name_no_patient(prober):
    text = prober.get("/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def total(name, **labels):
        return sum(s.value for s in samples if s.name == f"scolionode_{name}" and s.labels.items() >= labels.items())

    assert all(total("films_total", status=status) for status in ("measured", "refused", "skipped", "failed"))
    assert total("unit_films_total", unit='ROOM "2"') == 1
    assert total("stage_seconds_sum", stage="network") > 0
    assert total("deliveries_total", destination="PACS", outcome="delivered") >= 7
    assert (total("backlog_results", destination=AWAY), total("backlog_results", destination="PACS")) == (1, 0)
    assert total("backlog_age_seconds", destination=AWAY) > 0
    assert total("disk_free_bytes") > 0
    assert "TEST" not in text


def test_the_docs_list_every_metric_and_the_alerts_use_no_other(prober):
    served = set(re.findall(r"# TYPE (scolionode_\w+)", prober.get("/metrics").text))
    documented, alerted = (
        set(re.findall(r"scolionode_\w+", (ROOT / path).read_text()))
        for path in ("docs/monitoring.md", "deploy/prometheus/alerts.yaml")
    )
    assert documented == served
    assert alerted <= served


def test_the_audit_record_follows_a_film_and_names_no_patient(site):
    job = site.jobs["measured"]
    received = site.audited("received")[0]
    assert received.items() >= {"source": "PACS", "address": "127.0.0.1", "instance_uid": job.sop_instance_uid}.items()
    delivered = {(e["destination"], e["instance_uid"]) for e in site.audited("delivered") if e["job"] == job.id}
    assert delivered == {("PACS", result.sop_instance_uid) for result in job.results}
    assert not any("TEST" in path.read_text() for path in site.node.store.audit_files.folder.glob("*.jsonl"))
