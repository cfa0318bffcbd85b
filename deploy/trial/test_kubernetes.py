"""The manifest in a real cluster, with PostgreSQL, an S3 server and Prometheus beside it."""

import json
import secrets
import shutil
from contextlib import ExitStack

import pytest
import yaml

from deploy.trial.cluster import HOST, KUBECONFIG, PROGRAMS, cluster, kubectl, started
from deploy.trial.steps import DEPLOY, assert_measured, browser, eventually, run, store, study
from tests.nodes import archive
from tests.s3 import ACCESS_KEY, SECRET_KEY, s3_server

PASSWORD = secrets.token_hex(12)


def pods():
    """The address of each replica that is ready, by its name."""
    found = json.loads(kubectl("get", "pods", "--output", "json"))["items"]
    return {
        pod["metadata"]["name"]: pod["status"]["podIP"]
        for pod in found
        if any(each["ready"] for each in pod["status"].get("containerStatuses", ()))
    }


def replicas(count):
    return eventually(lambda: len(ready := pods()) == count and ready)


def apply_manifest(folder, s3):
    """As the comment at its top says."""
    values = {"web-password": PASSWORD, "s3-access-key": ACCESS_KEY, "s3-secret-key": SECRET_KEY}
    values["database-url"] = f"postgresql://scolionode:{PASSWORD}@{HOST}/scolionode"
    kubectl("create", "secret", "generic", "scolionode", *(f"--from-literal={key}={values[key]}" for key in values))
    names = ",".join(f"IP:{network}.{last}" for network in ("10.244.0", "10.96.0") for last in range(1, 255))
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=trial -keyout page.key -out page.crt -addext"
    run("openssl", *request.split(), f"subjectAltName={names}", cwd=folder)
    kubectl("create", "secret", "tls", "scolionode-tls", "--cert=page.crt", "--key=page.key", cwd=folder)
    text = (DEPLOY / "kubernetes/scolionode.yaml").read_text()
    (image,) = (word for word in text.split() if word.startswith("registry.example.org/"))
    text = text.replace(image, "localhost/scolionode:trial").replace("https://s3.example.org", s3.endpoint)
    kubectl("label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted")
    kubectl("apply", "--warnings-as-errors", "--filename", "-", input=text.replace("pacs.example.org", HOST))


def prometheus_configuration(folder):
    """deploy/'s own job, and one with another name that follows the pods' annotations, as a cluster's usually does."""
    settings = yaml.safe_load((DEPLOY / "prometheus/kubernetes.yaml").read_text())
    (own,) = settings["scrape_configs"]
    own["kubernetes_sd_configs"][0]["kubeconfig_file"] = str(KUBECONFIG)
    annotation = "__meta_kubernetes_pod_annotation_prometheus_io"
    address = {"source_labels": ["__meta_kubernetes_pod_ip", f"{annotation}_port"], "separator": ":"}
    steps = [{"source_labels": [f"{annotation}_scrape"], "regex": "true", "action": "keep"}]
    steps.append(address | {"target_label": "__address__"})
    annotated = own | {"job_name": "kubernetes-pods", "relabel_configs": steps}
    shutil.copy(DEPLOY / "prometheus/alerts.yaml", folder)
    often = {"global": {"scrape_interval": "5s", "evaluation_interval": "5s"}}
    for job in (own, annotated):
        (folder / f"{job['job_name']}.yaml").write_text(json.dumps(settings | often | {"scrape_configs": [job]}))
        yield folder / f"{job['job_name']}.yaml"


@pytest.fixture
def prometheuses(tmp_path):
    """Starts everything. Gives the address of each Prometheus."""
    (tmp_path / "password").write_text(PASSWORD)
    variables = ("--env", "POSTGRES_USER=scolionode", "--env", "POSTGRES_PASSWORD_FILE=/password")
    options = ("--detach", "--network", "host", "--volume", f"{tmp_path}/password:/password:ro")
    run("podman", "run", "--name", "postgres", *options, *variables, "trial-postgres")
    run("podman", "tag", "scolionode", "scolionode:trial")
    with cluster(tmp_path, ["scolionode:trial"]), s3_server(tmp_path / "s3", HOST) as s3, ExitStack() as stack:
        apply_manifest(tmp_path, s3)
        for port, path in enumerate(prometheus_configuration(tmp_path), 9090):
            options = f"--config.file={path} --storage.tsdb.path={path}.data --web.listen-address=127.0.0.1:{port}"
            stack.enter_context(started(tmp_path, PROGRAMS / "prometheus", *options.split()))
        yield ["http://127.0.0.1:9090", "http://127.0.0.1:9091"]
        print(kubectl("describe", "pods"), kubectl("logs", "--prefix", "--tail=40", "-l", "app.kubernetes.io/name"))
    run("podman", "untag", "scolionode", "scolionode:trial")


def query(prometheus, expression):
    return browser().get(f"{prometheus}/api/v1/query", params={"query": expression}).json()["data"]["result"]


def alerts(prometheus):
    """Those that fire, or would if their cause lasted."""
    return {each["metric"]["alertname"] for each in query(prometheus, "ALERTS")}


def test_two_replicas_are_one_node(prometheuses, tmp_path):
    (first, first_address), (_, second_address) = replicas(2).items()
    service = kubectl("get", "service", "scolionode", "--output", "jsonpath={.spec.clusterIP}")
    for each in prometheuses:
        eventually(lambda url=each: len(query(url, "scolionode:up == 1")) == 2 and not alerts(url))
        (group,) = browser().get(f"{each}/api/v1/rules").json()["data"]["groups"]
        assert {rule["health"] for rule in group["rules"]} == {"ok"}

    with archive(4242, host=HOST) as pacs:
        # Each replica gets one film of the study, and the first is gone before the study is reported.
        frontal, lateral = study("TRIAL-SPLIT")
        assert (store(first_address, 11112, frontal), store(second_address, 11112, lateral)) == (0, 0)
        page = browser(str(tmp_path / "page.crt"))
        signed_in = page.post(f"https://{first_address}:8080/login", {"user": "admin", "password": PASSWORD})
        assert "TRIAL-SPLIT" in signed_in.text
        kubectl("delete", "pod", first, "--grace-period=1")
        eventually(lambda: len(pacs.of(frontal)) == 4)
        assert_measured(pacs.results(frontal)["sr"])

        films = study("TRIAL-SERVICE")
        addresses = replicas(2).values()
        assert [store(service, 11112, film) for film in films] == [0, 0]
        eventually(lambda: len(pacs.of(films[0])) == 4)
        assert len(pacs.received) == 8
    for url in (f"https://{service}", *(f"https://{address}:8080" for address in addresses)):
        text = page.get(url, cookies=page.cookies.get_dict()).text
        assert "TRIAL-SPLIT" in text and "TRIAL-SERVICE" in text

    # Without their database the replicas leave the service, are not restarted, and come back by themselves.
    run("podman", "kill", "--signal", "INT", "postgres")
    eventually(lambda: not pods() and all("ScolionodeNotReady" in alerts(each) for each in prometheuses))
    run("podman", "start", "postgres")
    replicas(2)
    assert kubectl("get", "pods", "--output", "jsonpath={..restartCount}") == "0 0"

    kubectl("scale", "deployment", "scolionode", "--replicas=0")
    eventually(lambda: all("ScolionodeDown" in alerts(each) for each in prometheuses))
