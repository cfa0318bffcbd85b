"""A small DICOM file with an instance's UIDs, patient, study and order. The record keeps it when the rest expires."""

from dataclasses import astuple
from io import BytesIO

from pydicom import DataElement, Dataset, config, dcmread
from pydicom.datadict import dictionary_VR
from pydicom.uid import ExplicitVRLittleEndian

from scolio.followup.comparison import Reference
from scolio.image.patient import Patient, patient_of
from scolio.image.values import text
from scolionode.dicom.order import ORDER_KEYWORDS, order_attributes, order_of
from scolionode.dicom.subject import subject_of

UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")
_TEXTS = ("InstitutionName",)
"""What results take from a film beside its subject."""
_PATIENT = {
    "id": "PatientID",
    "issuer": "IssuerOfPatientID",
    "birth_date": "PatientBirthDate",
    "name": "PatientName",
    "sex": "PatientSex",
}


def short_header_of(header: Dataset) -> bytes | None:
    """None for an instance that lacks one of its four UIDs."""
    if not all(map(header.get, UIDS)):
        return None
    short = subject_of(header)
    short.update(order_attributes(order_of(header)))
    short.SpecificCharacterSet = "ISO_IR 192"
    for keyword in filter(header.get, (*UIDS, *_TEXTS)):
        _set(short, keyword, text(header, keyword))
    short.ensure_file_meta()
    short.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    file = BytesIO()
    short.save_as(file, enforce_file_format=True)
    return file.getvalue()


def short_header_for(instance: Reference, sibling: bytes) -> bytes | None:
    """Of an instance of which only the UIDs are known, from that of another in its study."""
    header = parsed(sibling)
    for keyword, uid in zip(UIDS, astuple(instance), strict=True):
        _set(header, keyword, uid)
    return short_header_of(header)


def parsed(short_header: bytes) -> Dataset:
    return dcmread(BytesIO(short_header))


def refile(header: Dataset, short_header: bytes) -> None:
    """Puts a copy of a film under the patient, study and order of another copy."""
    for keyword in (*subject_of(header).dir(), *ORDER_KEYWORDS):
        header.pop(keyword, None)
    header.update(
        {element.tag: element for element in parsed(short_header) if element.keyword != "SpecificCharacterSet"}
    )


def rename(header: Dataset, patient: Patient) -> None:
    """Gives a film's header its study's patient, which another film may state more fully or more lately."""
    own = patient_of(header)
    for field, keyword in _PATIENT.items():
        if (value := getattr(patient, field)) != getattr(own, field):
            _set(header, keyword, value)


def _set(dataset: Dataset, keyword: str, value: str) -> None:
    dataset.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=config.IGNORE))
