"""`scolionode serve` with default settings and no quiet time, as the benchmark runs it."""

import json
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil

from scolio.runtime import Choice
from scolionode.bench.receiver import LOOPBACK, PATIENCE_SECONDS, BenchError
from scolionode.bench.senders import CALLED, CALLING
from scolionode.config.loading import load_store
from scolionode.store import jobs
from scolionode.store.opening import open_store
from scolionode.store.records import Job
from scolionode.store.store import Store


@dataclass(frozen=True)
class Served:
    process: psutil.Process
    port: int
    config: Path
    start_up: float
    """Seconds from its launch until it was ready."""

    @cached_property
    def store(self) -> Store:
        return open_store(load_store(self.config))

    def last_job(self, *, measured: bool = True) -> Job:
        """The newest, once the node has noted that all its results are delivered."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (job := jobs.listed(self.store, limit=1)[0]).deliveries or any(
            e.state == "pending" for e in job.deliveries
        ):
            if time.monotonic() > deadline:
                raise BenchError(f"No result came back in {PATIENCE_SECONDS} s.")
            time.sleep(0.1)
        if measured and job.state != "measured":
            raise BenchError(
                f"The model did not measure the benchmark's film, so its times would mislead: {job.reason}"
            )
        return job

    def peak_bytes(self) -> int | None:
        """The sum of each process's highest resident memory so far. None where the system does not keep that."""
        if sys.platform != "linux":
            return None
        processes = [self.process, *self.process.children(recursive=True)]
        status = "".join(Path(f"/proc/{process.pid}/status").read_text() for process in processes)
        return 1024 * sum(map(int, re.findall(r"VmHWM:\s*(\d+) kB", status)))


@contextmanager
def serving(
    folder: Path,
    archive_port: int,
    model: Path | None,
    runtime: Choice,
    *,
    environment: Mapping[str, str] | None = None,
    **keys: object,
) -> Iterator[Served]:
    """`keys` are added to the configuration."""
    settings = {
        "listen": {"ae_title": CALLED, "host": LOOPBACK, "port": 0},
        "sources": [{"ae_title": CALLING}],
        "destinations": [{"ae_title": CALLING, "host": LOOPBACK, "port": archive_port}],
        "spool": "spool",
        "runtime": runtime,
        "studies": {"quiet_seconds": 0},
        **keys,
    } | ({"model": str(model.resolve())} if model else {})
    (path := folder / "node.yaml").write_text(json.dumps(settings, ensure_ascii=False), "utf-8")
    command, launched = [sys.executable, "-m", "scolionode", "serve", "--config", str(path)], time.monotonic()
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment)
    try:
        assert process.stderr
        port, line = 0, "it gave no reason"
        for line in process.stderr:
            if listening := re.search(r"Listening as .*:(\d+)", line):
                port = int(listening[1])
            if "Ready, with model" in line:
                break
        else:
            raise BenchError(f"The node did not start: {line.strip().removeprefix('Error: ')}")
        start_up = time.monotonic() - launched
        threading.Thread(target=process.stderr.read, daemon=True).start()
        yield Served(psutil.Process(process.pid), port, path, start_up)
    finally:
        process.kill()
        process.wait()
