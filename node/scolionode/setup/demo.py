"""A real node and a small archive, both on loopback, and one study's way there and back."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from pydicom import Dataset, dcmread
from pynetdicom import AE, build_context, evt

from scolionode.config.peers import Destination
from scolionode.config.schema import Config
from scolionode.dicom.identity import RESULT_CLASSES, Kind
from scolionode.service.node import Node
from scolionode.store import jobs
from scolionode.store.records import Job
from scolionode.transport.association import NothingAccepted, associate

FILES: dict[Kind, str] = {"sr": "report.dcm", "capture": "capture.dcm", "gsps": "presentation-state.dcm"}
PICTURE = "capture.png"

_ARCHIVE, _LOOPBACK = "DEMO_ARCHIVE", "127.0.0.1"
_PATIENCE_SECONDS = 600


class DemoError(Exception):
    """The film did not get through. The message is one line."""


@dataclass(frozen=True)
class RoundTrip:
    job: Job
    """The last film's."""
    returned: dict[Kind, list[bytes]]
    """The DICOM files of the study's report, as the archive received them."""


def round_trip(films: Sequence[Dataset]) -> RoundTrip:
    """Sends a study to a node that exists for it alone. Raises `DemoError`."""
    received: dict[str, bytes] = {}
    with TemporaryDirectory(prefix="scolionode-demo-") as folder, _archive(received) as port:
        config = Config.model_validate(
            {
                "listen": {"host": _LOOPBACK, "port": 0},
                "sources": [{"ae_title": _ARCHIVE}],
                "destinations": [{"ae_title": _ARCHIVE, "host": _LOOPBACK, "port": port}],
                "studies": {"quiet_seconds": 1},
                "spool": folder,
                "runtime": "cpu",  # A GPU engine takes far longer to build than a study takes to measure.
                "logging": {"level": "error"},
                "limits": {"free_megabytes": 10, "tries": 1, "drain_seconds": 0},
            }
        )
        with Node(config) as node:
            for film in films:
                _send(film, config.listen.ae_title, node.port)
            job = _settled(node)
    returned = {kind: [received[each.sop_instance_uid] for each in job.results if each.kind == kind] for kind in FILES}
    return RoundTrip(job, {kind: files for kind, files in returned.items() if files})


def earlier_files(folder: Path) -> list[Path]:
    """What a demo may have written there, and the next one replaces."""
    later = [path for name in FILES.values() for path in folder.glob(name.replace(".dcm", "-[2-9].dcm"))]
    return [*(folder / name for name in (PICTURE, *FILES.values())), *later]


def save(returned: dict[Kind, list[bytes]], folder: Path) -> list[Path]:
    """Writes what came back, in place of an earlier demo's files: those may be of another patient."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in earlier_files(folder):
        path.unlink(missing_ok=True)
    for kind, files in returned.items():
        for number, content in enumerate(files, 1):
            (folder / (FILES[kind] if number == 1 else FILES[kind].replace(".", f"-{number}."))).write_bytes(content)
    if "capture" in returned:
        Image.fromarray(dcmread(BytesIO(returned["capture"][0])).pixel_array).save(folder / PICTURE)
    return [path for path in earlier_files(folder) if path.exists()]


@contextmanager
def _archive(received: dict[str, bytes]) -> Iterator[int]:
    """A storage service that keeps results by their UIDs. Gives its port."""

    def store(event: evt.Event) -> int:
        received[event.dataset.SOPInstanceUID] = event.encoded_dataset()
        return 0

    archive = AE(_ARCHIVE)
    archive.supported_contexts = [build_context(sop_class) for sop_class in RESULT_CLASSES.values()]
    server = archive.start_server((_LOOPBACK, 0), block=False, evt_handlers=[(evt.EVT_C_STORE, store)])
    assert server is not None
    try:
        yield server.server_address[1]
    finally:
        archive.shutdown()


def _send(film: Dataset, ae_title: str, port: int) -> None:
    if missing := [keyword for keyword in ("SOPClassUID", "SOPInstanceUID") if not film.get(keyword)]:
        raise DemoError(f"The file has no {missing[0]}, so it cannot be sent over DICOM.")
    node, syntax = Destination(ae_title=ae_title, host=_LOOPBACK, port=port), film.file_meta.TransferSyntaxUID
    contexts = [build_context(film.SOPClassUID, syntax)]
    try:
        with associate(_ARCHIVE, node, contexts, timeout=_PATIENCE_SECONDS) as association:
            status = association.send_c_store(film)
    except NothingAccepted:
        what = f"{film.SOPClassUID.name} as {syntax.name}"
        raise DemoError(f"The node does not take {what}; a PACS would convert it.") from None
    except ValueError:
        raise DemoError("The file's header is too damaged to be sent over DICOM.") from None
    if status.get("Status") != 0:
        raise DemoError(f"The node did not take the film: {status.get('ErrorComment', 'it gave no answer')}.")


def _settled(node: Node) -> Job:
    """The last job, once its study is reported and each result has been sent."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        is_idle, job = node.wait_idle(1), jobs.listed(node.store)[0]
        if errors := [delivery.error for delivery in job.deliveries if delivery.error]:
            raise DemoError(f"A result did not reach the archive: {errors[0]}")
        if is_idle:
            return job
    raise DemoError(f"The node did not finish the study in {_PATIENCE_SECONDS} s.")
