"""What the three objects share: the film that they speak of, and who made them."""

from dataclasses import dataclass
from typing import Any

import highdicom as hd
from pydicom import Dataset
from pydicom.uid import UID, ExplicitVRLittleEndian

from scolionode.dicom import identity
from scolionode.dicom.subject import subject_of
from scolionode.outputs.objects import codes
from scolionode.outputs.objects.encoded import CHARACTER_SET

_REFERENCE = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")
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
    film: Dataset
    """A stand-in with the film's UIDs and a blank patient. highdicom refuses, or logs, an untidy one."""
    subject: Dataset
    station: str

    @classmethod
    def of(cls, source: Dataset, station: str) -> "Origin":
        film = Dataset()
        for keyword in _REFERENCE:
            if not source.get(keyword):
                raise ValueError(f"The film has no {keyword}, so no result can refer to it.")
            film.add(source[keyword])
        for keyword in _BLANK:
            setattr(film, keyword, None)
        return cls(film, subject_of(source), station)

    @property
    def key(self) -> list[object]:
        """All that it adds to a result's content."""
        uids = [self.film.get(keyword) for keyword in _REFERENCE]
        return [identity.VERSION, self.station, uids, self.subject.to_json_dict()]

    @property
    def device_uid(self) -> UID:
        return identity.derived_uid("device", self.station)

    def arguments(self, kind: identity.Kind, uid: UID) -> dict[str, Any]:
        """What each of highdicom's constructors takes. A result has its own series, as viewers show one SR a series."""
        equipment = {
            "manufacturer": identity.MANUFACTURER,
            "manufacturer_model_name": identity.PRODUCT,
            "software_versions": identity.VERSION,
            "device_serial_number": self.station or identity.PRODUCT,
        }
        contributor = hd.ContributingEquipment(purpose_of_reference=codes.PROCESSING_EQUIPMENT, **equipment)
        contributor.DeviceUID = self.device_uid
        return equipment | {
            "contributing_equipment": [contributor],
            "sop_instance_uid": uid,
            "instance_number": 1,
            "series_instance_uid": identity.derived_uid(uid, "series"),
            "series_number": identity.SERIES_NUMBERS[kind],
            "series_description": identity.SERIES_DESCRIPTIONS[kind],
            "specific_character_set": CHARACTER_SET,
            "transfer_syntax_uid": ExplicitVRLittleEndian,
        }

    def finish(self, result: Dataset) -> Dataset:
        result.update(self.subject)
        result.DeviceUID = self.device_uid
        result.SeriesDate, result.SeriesTime = result.InstanceCreationDate, result.InstanceCreationTime
        return result
