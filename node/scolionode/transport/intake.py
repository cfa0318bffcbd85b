"""Writes an arriving instance into the store, and decides what the sender is told."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Protocol

from pydicom import Dataset
from pydicom.uid import UID, Comprehensive3DSRStorage, ComprehensiveSRStorage, EnhancedSRStorage
from pynetdicom.dsutils import create_file_meta, encode, encode_file_meta

from scolio.errors import UnreadableError
from scolio.image.header import read_header
from scolio.image.patient import filing_of
from scolio.image.values import number, text
from scolionode.config.peers import Source
from scolionode.config.schema import MEGABYTE, Config
from scolionode.dicom.selection import NEVER_MEASURED, why_skipped
from scolionode.dicom.subject import unit_of
from scolionode.dicom.verdict import Verdict
from scolionode.store import jobs, searches
from scolionode.store.records import Arrival, Job
from scolionode.store.schedule import Timing
from scolionode.store.storage import Incoming
from scolionode.store.store import Store
from scolionode.transport.peers import IMPLEMENTATION_UID, IMPLEMENTATION_VERSION, Caller, Offer, Status

OUT_OF_RESOURCES, DOES_NOT_MATCH, CANNOT_UNDERSTAND = 0xA700, 0xA900, 0xC000
_DISK_CHECK_BYTES = 4 * MEGABYTE
_REPORTS = (Comprehensive3DSRStorage, ComprehensiveSRStorage, EnhancedSRStorage)
_NEEDED_FOR_RESULTS = ("SOPClassUID", "SOPInstanceUID", "StudyInstanceUID", "SeriesInstanceUID")


class Observer(Protocol):
    def received(self, job: Job, *, accepted: bool) -> None: ...

    def turned_away(self, source: str, address: str, reason: str) -> None: ...


class _Refusal(Exception):
    def __init__(self, status: int, code: str, reason: str) -> None:
        self.status, self.code, self.reason = status, code, reason


class Intake:
    """`observer` hears of each instance, and `claim` may take a structured report, which then gets no job."""

    def __init__(
        self,
        config: Config,
        store: Store,
        observer: Observer | None = None,
        claim: Callable[[Path], bool] = lambda _: False,
    ) -> None:
        self._config, self._store, self._observer, self._claim = config, store, observer, claim

    def submit(self, dataset: Dataset, source: Source) -> Status:
        """Takes a data set that was fetched, as if `source` had sent it. It may be called from any process."""
        syntax = dataset.file_meta.TransferSyntaxUID
        offer = Offer(_text(dataset, "SOPClassUID"), _text(dataset, "SOPInstanceUID"), syntax)
        encoded = encode(dataset, syntax.is_implicit_VR, syntax.is_little_endian, syntax.is_deflated)
        # The address is what tells this source from another with the same AE title.
        address = source.addresses[0].partition("/")[0] if source.addresses else "0.0.0.0"
        return self.store(Caller(source, address), offer, [memoryview(encoded or b"")])

    def store(self, caller: Caller, offer: Offer, data: Iterable[memoryview]) -> Status:
        """Success means that the instance is durable. Errors of the connection in `data` are passed on."""
        try:
            with ExitStack() as stack:
                with _spooling():
                    file = stack.enter_context(self._store.storage.incoming())
                return self._take(caller, offer, data, file)
        except _Refusal as refusal:
            if self._observer:
                self._observer.turned_away(caller.source.ae_title, caller.address, refusal.reason)
            return Status(refusal.status, refusal.reason)

    def _take(self, caller: Caller, offer: Offer, data: Iterable[memoryview], file: Incoming) -> Status:
        began, header, status = time.perf_counter(), Dataset(), Status()
        try:
            self._write(file, offer, data)
            with _spooling():
                if offer.sop_class_uid in _REPORTS and (
                    searches.leave_report(self._store, offer.sop_instance_uid, file.path) or self._claim(file.path)
                ):
                    return status
            header = _header(file)
            verdict = self._judge(header)
        except _Refusal as refusal:
            if refusal.status == OUT_OF_RESOURCES:
                raise
            status = Status(refusal.status, refusal.reason)
            verdict = Verdict("failed", refusal.code, f"{refusal.reason} The sender was told so.")
        kept = not status.code and verdict.reason_code not in NEVER_MEASURED
        with _spooling():
            arrival, timing = _arrival(caller, offer, header), Timing.of(self._config)
            job = jobs.add(self._store, arrival, filing_of(header), file if kept else None, verdict, began, timing)
        if job and self._observer:
            self._observer.received(job, accepted=not status.code)
        return status

    def _write(self, file: Incoming, offer: Offer, data: Iterable[memoryview]) -> None:
        limits, checked = self._config.limits, -_DISK_CHECK_BYTES
        for piece in chain([memoryview(_file_start(offer))], data):
            if file.size + len(piece) > limits.instance_megabytes * MEGABYTE:
                reason = f"The instance is larger than the limit of {limits.instance_megabytes:g} MB."
                raise _Refusal(CANNOT_UNDERSTAND, "too-large", reason)
            with _spooling():
                if file.size - checked >= _DISK_CHECK_BYTES:
                    checked = file.size
                    if self._store.storage.free_bytes() < limits.free_megabytes * MEGABYTE:
                        raise _Refusal(OUT_OF_RESOURCES, "disk-full", "The spool's disk is nearly full.")
                file.write(piece)
        with _spooling():
            file.flush()

    def _judge(self, header: Dataset) -> Verdict:
        if not _text(header, "SOPClassUID"):
            raise _Refusal(DOES_NOT_MATCH, "no-uid", "The instance has no SOPClassUID.")
        if skipped := why_skipped(header, self._config.selection):
            return skipped
        for keyword in _NEEDED_FOR_RESULTS:
            if not _text(header, keyword):
                raise _Refusal(DOES_NOT_MATCH, "no-uid", f"The film has no {keyword}, which results need.")
        limit = self._config.limits.megapixels
        if number(header, "Rows", 0) * number(header, "Columns", 0) > limit * 10**6:
            raise _Refusal(
                CANNOT_UNDERSTAND, "too-large", f"The image is larger than the limit of {limit:g} megapixels."
            )
        return Verdict("queued")


@contextmanager
def _spooling() -> Iterator[None]:
    """Tells an error of the disk from one of the connection."""
    try:
        yield
    except OSError as error:
        raise _Refusal(OUT_OF_RESOURCES, "spool", f"The film cannot be stored: {error.strerror or error}") from None


def _file_start(offer: Offer) -> bytes:
    meta = create_file_meta(
        sop_class_uid=UID(offer.sop_class_uid),
        sop_instance_uid=UID(offer.sop_instance_uid or "0"),
        transfer_syntax=UID(offer.transfer_syntax),
        implementation_uid=IMPLEMENTATION_UID,
        implementation_version=IMPLEMENTATION_VERSION,
    )
    return bytes(128) + b"DICM" + encode_file_meta(meta)


def _header(file: Incoming) -> Dataset:
    try:
        return read_header(file.path)
    except UnreadableError as error:
        raise _Refusal(CANNOT_UNDERSTAND, error.code, str(error)) from None


def _text(header: Dataset, keyword: str) -> str:
    return text(header, keyword)[:256]


def _arrival(caller: Caller, offer: Offer, header: Dataset) -> Arrival:
    return Arrival(
        source=caller.source.ae_title,
        address=caller.address,
        site=caller.source.site,
        sop_class_uid=_text(header, "SOPClassUID") or offer.sop_class_uid,
        sop_instance_uid=_text(header, "SOPInstanceUID") or offer.sop_instance_uid[:256],
        series_uid=_text(header, "SeriesInstanceUID"),
        study_uid=_text(header, "StudyInstanceUID"),
        study_date=_text(header, "StudyDate"),
        patient_id=_text(header, "PatientID"),
        patient_name=_text(header, "PatientName"),
        accession=_text(header, "AccessionNumber"),
        description=_text(header, "SeriesDescription"),
        unit=unit_of(header),
    )
