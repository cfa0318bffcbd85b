"""A Kubernetes cluster of one machine: etcd, the control plane, a kubelet on containerd, and kube-proxy."""

import json
import os
import secrets
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from deploy.trial.steps import eventually, run

CACHE = Path(os.environ["TRIAL_CACHE"])
PROGRAMS = CACHE / "kubernetes/bin"
HOST = "10.244.0.1"
"""The trial's own address, as the pods see it."""
KUBECONFIG = Path("/run/cluster/kubeconfig")
_FOLDER = KUBECONFIG.parent
_SERVICES = "10.96.0.0/24"
_SOCKET = "/run/containerd/containerd.sock"
# The kubelet sets these for the whole machine, so it is shown plain files in their place.
_KERNEL_SETTINGS = ["vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops"]
_KERNEL_SETTINGS += ["kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes"]

_CONTAINERD = f"""
version = 2
root = "{CACHE}/containerd"
[plugins."io.containerd.internal.v1.opt"]
path = "{_FOLDER}/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/trial-pause:latest"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{bin_dir = "/usr/lib/cni", conf_dir = "{_FOLDER}/cni"}}
"""
_NETWORK = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "type": "bridge",
    "bridge": "pods",
    "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "gateway": HOST, "dataDir": f"{_FOLDER}/addresses"},
}
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": f"unix://{_SOCKET}",
    "failSwapOn": False,
    "failCgroupV1": False,
    "oomScoreAdj": 0,
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "evictionHard": {"memory.available": "100Mi"},
    "imageGCHighThresholdPercent": 100,
    "podLogsDir": f"{_FOLDER}/logs",
    "volumePluginDir": f"{_FOLDER}/plugins",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
}


def kubectl(*arguments, **options):
    return run(PROGRAMS / "kubectl", "--kubeconfig", KUBECONFIG, "--cache-dir", _FOLDER, *arguments, **options)


@contextmanager
def started(folder, *command):
    """A program whose log goes into the folder."""
    with (folder / f"{Path(command[0]).name}.log").open("ab") as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def cluster(logs, images):
    """`images` are those of Podman that the pods need."""
    _prepare_machine()
    _write_configuration()
    client = ("--kubeconfig", KUBECONFIG)
    alone = ("--leader-elect=false", "--secure-port=0")
    with ExitStack() as stack:

        def start(*command):
            stack.enter_context(started(logs, *command))

        start("containerd", "--config", _FOLDER / "containerd.toml")
        start(PROGRAMS / "etcd", "--data-dir", _FOLDER / "etcd")
        start(
            PROGRAMS / "kube-apiserver",
            *("--etcd-servers", "http://127.0.0.1:2379", "--advertise-address", HOST, "--cert-dir", _FOLDER),
            *("--token-auth-file", _FOLDER / "tokens.csv", "--authorization-mode", "RBAC"),
            *("--service-account-key-file", _FOLDER / "key", "--service-account-signing-key-file", _FOLDER / "key"),
            *("--service-account-issuer", "trial", "--service-cluster-ip-range", _SERVICES),
            *("--kubelet-preferred-address-types", "InternalIP"),
        )
        _load_images(["trial-pause", *images])
        eventually(lambda: kubectl("get", "--raw", "/readyz"))
        start(PROGRAMS / "kube-controller-manager", *client, *alone, "--flex-volume-plugin-dir", _FOLDER / "plugins")
        start(PROGRAMS / "kube-scheduler", *client, *alone)
        start(PROGRAMS / "kubelet", *client, "--config", _FOLDER / "kubelet.json", "--node-ip", HOST)
        # With these three at 0, it leaves the machine's connection tracking as it is.
        untouched = ("max-per-core", "tcp-timeout-established", "tcp-timeout-close-wait")
        start(PROGRAMS / "kube-proxy", *client, "--oom-score-adj=0", *(f"--conntrack-{name}=0" for name in untouched))
        eventually(lambda: kubectl("wait", "--for", "condition=Ready", "--timeout", "5s", "node/trial"))
        eventually(lambda: kubectl("get", "serviceaccount", "default"))
        yield


def _prepare_machine():
    (_FOLDER / "cni").mkdir(parents=True)
    for name in _KERNEL_SETTINGS:
        copy = _FOLDER / name.replace("/", ".")
        copy.write_text(Path("/proc/sys", name).read_text())
        run("mount", "--bind", copy, Path("/proc/sys", name))
    # The kubelet and containerd write to fixed folders in these two.
    for folder in ("/var/lib", "/var/log"):
        upper, work = (_FOLDER / f"{Path(folder).name}-{part}" for part in ("upper", "work"))
        upper.mkdir()
        work.mkdir()
        run("mount", "-t", "overlay", "-o", f"lowerdir={folder},upperdir={upper},workdir={work}", "overlay", folder)
    Path("/var/lib/kubelet").mkdir(exist_ok=True)
    run("mount", "-t", "tmpfs", "tmpfs", "/var/lib/kubelet")
    run("mount", "--make-rshared", "/var/lib/kubelet")
    run("ip", "link", "add", "pods", "up", "address", "02:00:00:00:00:01", "type", "bridge")
    run("ip", "address", "add", f"{HOST}/24", "dev", "pods")
    run("ip", "route", "add", _SERVICES, "dev", "pods")


def _write_configuration():
    token = secrets.token_hex()
    access = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [
            {
                "name": "trial",
                "cluster": {"server": f"https://{HOST}:6443", "certificate-authority": f"{_FOLDER}/apiserver.crt"},
            }
        ],
        "users": [{"name": "trial", "user": {"token": token}}],
        "contexts": [{"name": "trial", "context": {"cluster": "trial", "user": "trial"}}],
        "current-context": "trial",
    }
    KUBECONFIG.write_text(json.dumps(access))
    (_FOLDER / "tokens.csv").write_text(f"{token},trial,trial,system:masters\n")
    (_FOLDER / "containerd.toml").write_text(_CONTAINERD)
    (_FOLDER / "cni/pods.conf").write_text(json.dumps(_NETWORK))
    (_FOLDER / "kubelet.json").write_text(json.dumps(_KUBELET))
    run("openssl", "genrsa", "-out", _FOLDER / "key", "2048")


def _load_images(names):
    ctr = "ctr --namespace k8s.io"
    eventually(lambda: Path(_SOCKET).exists() and run("ctr", "version"))
    for container in run(*ctr.split(), "containers", "list", "--quiet").split():
        run(*ctr.split(), "containers", "delete", container)
    for name in names:
        identity = run("podman", "image", "inspect", "--format", "{{.Id}}", name)
        if identity not in run(*ctr.split(), "images", "list", "--quiet"):
            run("bash", "-o", "pipefail", "-c", f"podman save localhost/{name} | {ctr} images import -")
