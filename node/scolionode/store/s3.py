"""The storage in an S3 bucket. Workers read files, so what they need is copied into the spool for a while."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urlsplit

import boto3
import botocore.session
from botocore.config import Config
from botocore.exceptions import (
    BotoCoreError,
    ClientError,
    HTTPClientError,
    IncompleteReadError,
    NoCredentialsError,
    SSLError,
)
from botocore.exceptions import ConnectionError as ConnectError

from scolionode.config.store import S3Settings
from scolionode.store.errors import StoreError
from scolionode.store.storage import SHELVES, Incoming

_COPY_SECONDS = 1800
_COPIES_BYTES = 2**31
_CURES = {
    "NoSuchBucket": "there is no such bucket; make it",
    "AccessDenied": "access is denied; let the key list the bucket, and read, write and delete its objects",
    "InvalidAccessKeyId": "the server does not know s3.access_key",
    "SignatureDoesNotMatch": "s3.secret_key is wrong",
}


class Bucket:
    takes_disk = False

    def __init__(self, url: str, settings: S3Settings, spool: Path) -> None:
        parts = urlsplit(url)
        self.name, self._bucket = url, parts.netloc
        self._prefix = f"{parts.path.strip('/')}/".lstrip("/")
        self._incoming, self._copies = spool / "incoming", spool / "copies"
        with self._explained():
            self._client = _client(settings)

    def incoming(self) -> Incoming:
        self._incoming.mkdir(mode=0o700, exist_ok=True)
        return Incoming(self._incoming)

    def put(self, key: str, file: Incoming) -> None:
        file.flush()
        with file.path.open("rb") as content, self._explained():
            self._client.put_object(Bucket=self._bucket, Key=self._prefix + key, Body=content)

    @contextmanager
    def opened(self, key: str) -> Iterator[BinaryIO | None]:
        with self._object(key) as content:
            if content is None and self.identity() is None:
                raise StoreError(f"The storage {self.name} has lost its object identity")
            yield content

    def path(self, key: str) -> Path | None:
        copy = self._copy_of(key)
        with suppress(FileNotFoundError):
            os.utime(copy)
            return copy
        self.drop_copies()
        with self.opened(key) as content, self.incoming() as file:
            if content is None:
                return None
            shutil.copyfileobj(content, file, 2**20)
            file.sync()
            self._copies.mkdir(mode=0o700, exist_ok=True)
            return file.path.replace(copy)

    def drop_copies(self) -> None:
        """Keeps those last used. They are patient data, which another node may have been told to forget."""
        room, oldest = _COPIES_BYTES, time.time() - _COPY_SECONDS
        for path, status in sorted(_files(self._copies), key=lambda file: -file[1].st_mtime):
            room -= status.st_size
            if room < 0 or status.st_mtime < oldest:
                path.unlink(missing_ok=True)

    def delete(self, key: str) -> None:
        self._copy_of(key).unlink(missing_ok=True)
        with self._explained():
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + key)

    def listing(self) -> Iterator[tuple[str, float]]:
        pages = self._client.get_paginator("list_objects_v2")
        with self._explained():
            for shelf in SHELVES:
                for page in pages.paginate(Bucket=self._bucket, Prefix=f"{self._prefix}{shelf}/"):
                    for each in page.get("Contents", ()):
                        yield each["Key"].removeprefix(self._prefix), each["LastModified"].timestamp()

    def tidy(self, before: float) -> None:
        for path, status in _files(self._incoming):
            if status.st_mtime < before:
                path.unlink(missing_ok=True)

    def free_bytes(self) -> int:
        """Of the spool's disk, which every file passes through. A bucket does not tell."""
        return shutil.disk_usage(self._incoming.parent).free

    def identity(self) -> str | None:
        with self._object("identity") as content:
            return None if content is None else content.read().decode().strip()

    def set_identity(self, identity: str) -> None:
        with self._explained():
            self._client.put_object(Bucket=self._bucket, Key=f"{self._prefix}identity", Body=identity.encode())

    def try_out(self) -> None:
        """Does each thing that a node needs the right to, and leaves nothing behind."""
        key = f"check-{secrets.token_hex(8)}"
        with self._explained():
            self._client.put_object(Bucket=self._bucket, Key=self._prefix + key, Body=b"check")
        self.identity()
        self.delete(key)
        next(self.listing(), None)

    @contextmanager
    def _object(self, key: str) -> Iterator[BinaryIO | None]:
        with self._explained():
            try:
                answer = self._client.get_object(Bucket=self._bucket, Key=self._prefix + key)
            except self._client.exceptions.NoSuchKey:
                answer = {}
            with closing(answer["Body"]) if answer else nullcontext() as content:
                yield content

    def _copy_of(self, key: str) -> Path:
        return self._copies / key.replace("/", "-")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """In our own words, since a server's may quote the request."""
        try:
            yield
        except (BotoCoreError, ClientError) as error:
            raise StoreError(f"Cannot use the storage {self.name}: {_cause(error)}") from None


def _client(settings: S3Settings) -> Any:
    """What the settings leave out comes from the usual AWS variables and files."""
    session = botocore.session.Session()
    # Outside Amazon's cloud, the address of instance metadata is nobody's to ask.
    if not settings.instance_role:
        session.get_component("credential_provider").remove("iam-role")
    patience = Config(connect_timeout=3, read_timeout=20, retries={"mode": "standard", "total_max_attempts": 2})
    # A proxy is not a configured peer. Many servers other than Amazon's do not know the newer checksums, so the
    # signature covers the content instead.
    plain = Config(proxies={}, request_checksum_calculation="when_required", s3={"payload_signing_enabled": True})
    return boto3.Session(botocore_session=session).client(
        "s3",
        endpoint_url=settings.endpoint,
        region_name=settings.region,
        aws_access_key_id=settings.access_key and settings.access_key.get_secret_value(),
        aws_secret_access_key=settings.secret_key and settings.secret_key.get_secret_value(),
        verify=settings.ca and str(settings.ca),
        config=patience.merge(plain).merge(Config(max_pool_connections=64)),
    )


def _cause(error: Exception) -> str:
    match error:
        case ClientError():
            code = error.response.get("Error", {}).get("Code", "an error")
            return _CURES.get(code, f"the server answered {code}")
        case NoCredentialsError():
            return "it needs a login; give s3.access_key and s3.secret_key"
        case SSLError():
            return "its certificate is not trusted; give s3.ca"
        case ConnectError() | HTTPClientError() | IncompleteReadError():
            return "its server does not answer"
    return f"the client failed with {type(error).__name__}"


def _files(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):
            yield path, path.stat()
