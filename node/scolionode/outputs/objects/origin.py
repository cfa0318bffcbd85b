"""What the objects of one revision share: the films that they speak of, who made them, and where their UIDs start."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import highdicom as hd
import pydicom
from pydicom import Dataset
from pydicom.charset import convert_encodings, default_encoding
from pydicom.uid import UID, DigitalXRayImageStorageForPresentation, ExplicitVRLittleEndian

from scolio.followup.comparison import Reference
from scolio.image.values import text
from scolio.report.study import StudyReport
from scolionode.dicom import identity
from scolionode.dicom.order import referenced_requests
from scolionode.dicom.private_block import record_of
from scolionode.dicom.subject import subject_of, zone_of
from scolionode.outputs.film_image import FilmImage, leading_header
from scolionode.outputs.objects import codes

_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")
_BLANK = (
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyID",
    "StudyDate",
    "StudyTime",
)


@dataclass(frozen=True)
class Origin:
    header: Dataset
    """The one that the results take their patient and study from."""
    station: str
    key: UID
    """It derives from all that the objects have in common."""
    remark: str
    """What follows a series' name in its description."""
    films: tuple[Reference | None, ...] = ()
    """One for each film of the report; None for one that no object can refer to."""

    @classmethod
    def of(cls, report: StudyReport, images: Sequence[FilmImage], station: str) -> "Origin":
        films = tuple(None if image.header is None else reference_to(image.header) for image in images)
        header = leading_header(
            report, [each if film else FilmImage() for each, film in zip(images, films, strict=True)]
        )
        if header is None:
            headers = [image.header for image in images if image.header is not None]
            missing = next((uid for each in headers for uid in _UIDS if not each.get(uid)), "DICOM header")
            raise ValueError(f"The film has no {missing}, so no result can refer to it.")
        content = subject_of(header).to_json_dict(), films, record_of(report)
        remark = "withdrawn" if report.rejected else "reviewed" if report.review else "automated"
        if report.revision > 1:
            remark += f", revision {report.revision}, supersedes earlier"
        return cls(header, station, identity.derived_uid(identity.VERSION, station, *content), remark, films)

    @property
    def study_uid(self) -> str:
        return str(self.header.StudyInstanceUID)

    @property
    def device_uid(self) -> UID:
        return identity.derived_uid("device", self.station)

    def arguments(self, kind: identity.Kind, content: object = None, number: int = 1) -> dict[str, Any]:
        """What each of highdicom's constructors takes. `content` is what a series holds beside the report."""
        series_uid = identity.derived_uid(self.key, kind, content)
        return {
            "sop_instance_uid": identity.instance_uid(series_uid, number),
            "instance_number": number,
            "series_instance_uid": series_uid,
            "series_number": identity.SERIES_NUMBERS[kind],
            "series_description": f"{identity.SERIES_NAMES[kind]} ({self.remark})"[:64],
            "specific_character_set": "ISO_IR 192",
            "transfer_syntax_uid": ExplicitVRLittleEndian,
            **self._equipment,
        }

    def finish(self, result: Dataset) -> Dataset:
        contributor = hd.ContributingEquipment(purpose_of_reference=codes.PROCESSING_EQUIPMENT, **self._equipment)
        contributor.DeviceUID = result.DeviceUID = self.device_uid
        result.ContributingEquipmentSequence = [contributor, *result.get("ContributingEquipmentSequence", ())]
        result.update(subject_of(self.header))
        if result.Modality == "SR" and (requests := referenced_requests(self.header)):
            result.ReferencedRequestSequence = requests
        # The film's time zone, which the result now names, holds for the result's own times too.
        now = datetime.now(zone_of(self.header))
        for event in ("InstanceCreation", "Series", "Content", "PresentationCreation"):
            if event == "Series" or f"{event}Date" in result:
                setattr(result, f"{event}Date", f"{now:%Y%m%d}")
                setattr(result, f"{event}Time", f"{now:%H%M%S.%f}")
        return result

    @property
    def _equipment(self) -> dict[str, Any]:
        return {
            "manufacturer": identity.MANUFACTURER,
            "manufacturer_model_name": identity.PRODUCT,
            "software_versions": identity.VERSION,
            "device_serial_number": self.station or identity.PRODUCT,
        }


def reference_to(instance: Dataset) -> Reference | None:
    """None when it lacks one of its four UIDs."""
    uids = [text(instance, keyword) for keyword in _UIDS]
    return Reference(*uids) if all(uids) else None


def stand_in(instance: Reference) -> Dataset:
    """An instance's UIDs with a blank patient. highdicom refuses, or logs, an untidy one."""
    dataset = Dataset()
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID = instance.study_uid, instance.series_uid
    dataset.SOPClassUID, dataset.SOPInstanceUID = instance.sop_class_uid, instance.sop_instance_uid
    for keyword in _BLANK:
        setattr(dataset, keyword, None)
    return dataset


def plain_stand_in(film: Reference) -> Dataset:
    """As a DX image. highdicom looks up a film's class, and fails on a private one or a multi-frame one."""
    return stand_in(replace(film, sop_class_uid=DigitalXRayImageStorageForPresentation))


def source_items(origin: Origin) -> list[Dataset]:
    """The items of a Source Image or Source Instance Sequence."""
    items = []
    for film in filter(None, origin.films):
        items.append(item := Dataset())
        item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = film.sop_class_uid, film.sop_instance_uid
        item.PurposeOfReferenceCodeSequence = [hd.sr.CodedConcept.from_code(codes.SOURCE_IMAGE)]
    return items


def spare_searches(result: Dataset, items: Iterable[Dataset]) -> Dataset:
    """Tells pydicom that a finished result has no ambiguous VR. At each level it would search all below for one."""
    result.set_original_encoding(False, True, convert_encodings(result.SpecificCharacterSet))
    pending = list(items)
    while pending:
        item = pending.pop()
        item.set_original_encoding(False, True, default_encoding)
        pending += (
            each for element in item.values() if isinstance(element.value, pydicom.Sequence) for each in element.value
        )
    return result


def person_name(name: str) -> str:
    """A reviewer's name as a valid DICOM name. Which of its words is the family name is not known."""
    return " ".join(name.translate(dict.fromkeys(b"\\=^", " ")).split()).encode()[:63].decode(errors="ignore") + "^"
