"""Writes an arriving instance into the spool, and decides what the sender is told."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

from pydicom import Dataset
from pydicom.uid import UID, Comprehensive3DSRStorage, ComprehensiveSRStorage, EnhancedSRStorage
from pynetdicom.dsutils import create_file_meta, encode, encode_file_meta

from scolio.errors import UnreadableError
from scolio.image.header import read_header
from scolio.image.patient import patient_of
from scolio.image.values import number, text
from scolionode.config.peers import Source
from scolionode.config.schema import MEGABYTE, Config
from scolionode.dicom.selection import NEVER_MEASURED, why_skipped
from scolionode.dicom.subject import unit_of
from scolionode.dicom.verdict import Verdict
from scolionode.engine.journal import Journal
from scolionode.store import Spool
from scolionode.store.files import Draft
from scolionode.store.gathering import issuer_of
from scolionode.store.records import Arrival
from scolionode.transport.peers import IMPLEMENTATION_UID, IMPLEMENTATION_VERSION, Caller, Offer, Status

OUT_OF_RESOURCES, DOES_NOT_MATCH, CANNOT_UNDERSTAND = 0xA700, 0xA900, 0xC000
_DISK_CHECK_BYTES = 4 * MEGABYTE
_REPORTS = (Comprehensive3DSRStorage, ComprehensiveSRStorage, EnhancedSRStorage)
_NEEDED_FOR_RESULTS = ("SOPClassUID", "SOPInstanceUID", "StudyInstanceUID", "SeriesInstanceUID")


class _Refusal(Exception):
    def __init__(self, status: int, code: str, reason: str) -> None:
        self.status, self.code, self.reason = status, code, reason


class Intake:
    """`wake` is called after each instance, and `claim` may take a structured report, which then gets no job."""

    def __init__(
        self,
        config: Config,
        spool: Spool,
        journal: Journal | None = None,
        wake: Callable[[], None] | None = None,
        claim: Callable[[str, Path], bool] | None = None,
    ) -> None:
        self._config, self._spool = config, spool
        self._journal, self._wake, self._claim = journal or Journal(config), wake or spool.ring, claim

    def submit(self, dataset: Dataset, source: Source) -> Status:
        """Takes a data set that was fetched, as if `source` had sent it. It may be called from any process."""
        syntax = dataset.file_meta.TransferSyntaxUID
        offer = Offer(_text(dataset, "SOPClassUID"), _text(dataset, "SOPInstanceUID"), syntax)
        encoded = encode(dataset, syntax.is_implicit_VR, syntax.is_little_endian, syntax.is_deflated)
        # The address is what tells this source from another with the same AE title.
        address = source.addresses[0].partition("/")[0] if source.addresses else "0.0.0.0"
        return self.store(Caller(source, address), offer, [memoryview(encoded or b"")])

    def store(self, caller: Caller, offer: Offer, data: Iterable[memoryview]) -> Status:
        """Success means that the instance is on disk. Errors of the connection in `data` are passed on."""
        try:
            with ExitStack() as stack:
                with _spooling():
                    draft = stack.enter_context(self._spool.files.draft())
                return self._store(caller, offer, data, draft)
        except _Refusal as refusal:
            self._journal.turned_away(caller.source.ae_title, caller.address, refusal.reason)
            return Status(refusal.status, refusal.reason)
        finally:
            self._wake()

    def _store(self, caller: Caller, offer: Offer, data: Iterable[memoryview], draft: Draft) -> Status:
        began, header, status = time.perf_counter(), Dataset(), Status()
        try:
            self._write(draft, offer, data)
            with _spooling():
                if offer.sop_class_uid in _REPORTS and self._claim and self._claim(offer.sop_instance_uid, draft.path):
                    return status
            header = _header(draft)
            verdict = self._judge(header)
        except _Refusal as refusal:
            if refusal.status == OUT_OF_RESOURCES:
                raise
            status = Status(refusal.status, refusal.reason)
            verdict = Verdict("failed", refusal.code, f"{refusal.reason} The sender was told so.")
        kept = not status.code and verdict.reason_code not in NEVER_MEASURED
        with _spooling():
            job = self._spool.add(
                _arrival(caller, offer, header), draft if kept else None, verdict, began, self._config.studies
            )
        self._journal.received(job, accepted=not status.code)
        return status

    def _write(self, draft: Draft, offer: Offer, data: Iterable[memoryview]) -> None:
        limits, checked = self._config.limits, -_DISK_CHECK_BYTES
        for piece in chain([memoryview(_file_start(offer))], data):
            if draft.size + len(piece) > limits.instance_megabytes * MEGABYTE:
                reason = f"The instance is larger than the limit of {limits.instance_megabytes:g} MB."
                raise _Refusal(CANNOT_UNDERSTAND, "too-large", reason)
            with _spooling():
                if draft.size - checked >= _DISK_CHECK_BYTES:
                    checked = draft.size
                    if self._spool.free_bytes() < limits.free_megabytes * MEGABYTE:
                        raise _Refusal(OUT_OF_RESOURCES, "disk-full", "The spool's disk is nearly full.")
                draft.write(piece)
        with _spooling():
            draft.flush()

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
        raise _Refusal(OUT_OF_RESOURCES, "spool", f"The spool cannot be written: {error.strerror or error}") from None


def _file_start(offer: Offer) -> bytes:
    meta = create_file_meta(
        sop_class_uid=UID(offer.sop_class_uid),
        sop_instance_uid=UID(offer.sop_instance_uid or "0"),
        transfer_syntax=UID(offer.transfer_syntax),
        implementation_uid=IMPLEMENTATION_UID,
        implementation_version=IMPLEMENTATION_VERSION,
    )
    return bytes(128) + b"DICM" + encode_file_meta(meta)


def _header(draft: Draft) -> Dataset:
    try:
        return read_header(draft.path)
    except UnreadableError as error:
        raise _Refusal(CANNOT_UNDERSTAND, error.code, str(error)) from None


def _text(header: Dataset, keyword: str) -> str:
    return text(header, keyword)[:256]


def _arrival(caller: Caller, offer: Offer, header: Dataset) -> Arrival:
    patient = patient_of(header)
    return Arrival(
        source=caller.source.ae_title,
        address=caller.address,
        site="\n".join(sorted(caller.source.send_to)),
        sop_class_uid=_text(header, "SOPClassUID") or offer.sop_class_uid,
        sop_instance_uid=_text(header, "SOPInstanceUID") or offer.sop_instance_uid[:256],
        study_uid=_text(header, "StudyInstanceUID"),
        study_date=_text(header, "StudyDate"),
        patient_id=_text(header, "PatientID"),
        issuer=issuer_of(patient)[:256],
        birth_date=patient.birth_date,
        patient_name=_text(header, "PatientName"),
        accession=_text(header, "AccessionNumber"),
        description=_text(header, "SeriesDescription"),
        unit=unit_of(header),
    )
