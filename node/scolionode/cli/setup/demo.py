"""A real node and a small archive, both on loopback, and one film's way there and back."""

import time
from collections.abc import Iterator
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
from scolionode.dicom.identity import SOP_CLASSES, Kind
from scolionode.pipeline.node import Node
from scolionode.spool import Job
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
    returned: dict[Kind, bytes]
    """The DICOM files that the archive received."""


def round_trip(film: Dataset) -> RoundTrip:
    """Sends a film to a node that exists for it alone. Raises `DemoError`."""
    returned: dict[Kind, bytes] = {}
    with TemporaryDirectory(prefix="scolionode-demo-") as folder, _archive(returned) as port:
        config = Config.model_validate(
            {
                "listen": {"host": _LOOPBACK, "port": 0},
                "sources": [{"ae_title": _ARCHIVE}],
                "destinations": [{"ae_title": _ARCHIVE, "host": _LOOPBACK, "port": port}],
                "spool": folder,
                "runtime": "cpu",  # A GPU engine takes far longer to build than one film takes to measure.
                "logging": {"level": "error"},
                "limits": {"free_megabytes": 10, "tries": 1, "drain_seconds": 0},
            }
        )
        with Node(config) as node:
            _send(film, config.listen.ae_title, node.port)
            return RoundTrip(_settled(node), returned)


def save(returned: dict[Kind, bytes], folder: Path) -> list[Path]:
    """Writes what came back, in place of an earlier demo's files: those may be of another patient."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in (*FILES.values(), PICTURE):
        (folder / name).unlink(missing_ok=True)
    for kind, content in returned.items():
        (folder / FILES[kind]).write_bytes(content)
    if "capture" in returned:
        Image.fromarray(dcmread(BytesIO(returned["capture"])).pixel_array).save(folder / PICTURE)
    return [folder / name for name in (PICTURE, *FILES.values()) if (folder / name).exists()]


@contextmanager
def _archive(returned: dict[Kind, bytes]) -> Iterator[int]:
    """A storage service for results. Gives its port."""
    kinds = {sop_class: kind for kind, sop_class in SOP_CLASSES.items()}

    def store(event: evt.Event) -> int:
        returned[kinds[event.context.abstract_syntax]] = event.encoded_dataset()
        return 0

    archive = AE(_ARCHIVE)
    archive.supported_contexts = [build_context(sop_class) for sop_class in kinds]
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
    """The one job, once it has finished and each of its results has been sent."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        (job,) = node.spool.jobs()
        if errors := [delivery.error for delivery in job.deliveries if delivery.error]:
            raise DemoError(f"A result did not reach the archive: {errors[0]}")
        if job.finished is not None and all(delivery.state == "delivered" for delivery in job.deliveries):
            return job
        time.sleep(0.05)
    raise DemoError(f"The node did not finish the film in {_PATIENCE_SECONDS} s.")
