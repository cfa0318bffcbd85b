"""A real S3 server on loopback: SeaweedFS."""

import json
import os
import secrets
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.needs import require
from tests.servers import free_port, wait_for

ACCESS_KEY, SECRET_KEY = "test-access-key", "not-a-real-s3-secret"
_PROGRAM = Path(__file__).parents[1] / ".cache/seaweedfs/bin/weed"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


class S3Server:
    def __init__(self, folder, host):
        self._folder, self._host = folder, host
        parts = ("master", "volume", "filer", "s3")
        self._ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
        self.port = self._ports["s3.port"]
        self.endpoint = f"http://{host}:{self.port}"
        self.client = boto3.Session(ACCESS_KEY, SECRET_KEY, region_name="us-east-1").client(
            "s3", endpoint_url=self.endpoint, config=Config(proxies={}, retries={"total_max_attempts": 1})
        )

    def settings(self, **keys):
        """The configuration's keys for a new, empty storage. `keys` replace those of the section `s3`."""
        login = {"endpoint": self.endpoint, "access_key": ACCESS_KEY, "secret_key": SECRET_KEY}
        return {"storage": f"s3://scolionode/{secrets.token_hex(4)}", "s3": login | keys}

    def start(self):
        user = {"name": "test", "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]}
        (self._folder / "users.json").write_text(json.dumps({"identities": [user | {"actions": ["Admin"]}]}))
        options = self._ports | {"dir": ".", "ip": self._host, "s3.config": "users.json", "s3.port.iceberg": 0}
        options |= {"master.telemetry": "false", "master.peers": "none", "master.volumeSizeLimitMB": 256}
        options |= {"volume.max": 32, "filer.localSocket": "filer.sock", "s3.localSocket": "s3.sock"}
        command = [_PROGRAM, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)
        wait_for(self._takes_objects)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _takes_objects(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        with suppress(BotoCoreError, ClientError):
            self.client.create_bucket(Bucket="scolionode")
        with suppress(BotoCoreError, ClientError):
            return self.client.put_object(Bucket="scolionode", Key="started", Body=bytes(2**16))


@contextmanager
def s3_server(folder, host="127.0.0.1"):
    """It has the bucket `scolionode`."""
    require(_PROGRAM.exists(), "SeaweedFS, from .ci/tools/seaweedfs")
    folder.mkdir(parents=True, exist_ok=True)
    server = S3Server(folder, host)
    try:
        server.start()
        yield server
    finally:
        server.stop()
