"""The structured report."""

from dataclasses import replace

from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset
from pydicom.uid import UID

from scolio.followup.comparison import Comparison, Reference
from scolio.image.radiograph import Radiograph
from scolio.measurements.assessment import Assessment
from scolionode.dicom import identity
from scolionode.dicom.private_block import attach_record, predecessors_of, record_of
from scolionode.dicom.subject import patient_of
from scolionode.outputs.objects import codes
from scolionode.outputs.objects.encoded import attach
from scolionode.outputs.objects.origin import Origin
from scolionode.outputs.objects.sr_content import report_content


def build_report(
    origin: Origin,
    key: UID,
    radiograph: Radiograph | None,
    assessment: Assessment,
    comparison: Comparison | None,
    predecessor: Dataset | None,
) -> Dataset:
    earlier = _replaced(origin, key, predecessor)
    uid = _uid(key, earlier)
    # The rest of the tree is attached already encoded.
    root = sr.ContainerContentItem(codes.REPORT, is_content_continuous=False, template_id="1500")
    root.ContentSequence = sr.ContentSequence()
    scheme = CodingSchemeIdentificationItem(
        codes.SCHEME, name="scolionode private codes", responsible_organization=identity.MANUFACTURER
    )
    report = sr.Comprehensive3DSR(
        evidence=[origin.film, *([_evidence(comparison.prior)] if comparison else [])],
        content=root,
        is_complete=True,
        previous_versions=earlier or None,
        coding_schemes=[scheme],
        **origin.arguments("sr", uid),
    )
    attach(report, "ContentSequence", report_content(origin, uid, radiograph, assessment, comparison))
    attach_record(report, record_of(radiograph, assessment))
    return origin.finish(report)


def _replaced(origin: Origin, key: UID, last: Dataset | None) -> list[Dataset]:
    """The SR to name as predecessor. When nothing has changed since `last`, this SR is `last` over again."""
    if last is None or last.StudyInstanceUID != origin.film.StudyInstanceUID:
        return []
    # A corrected birth date leaves the patient the same.
    if replace(patient_of(origin.subject), birth_date="") != replace(patient_of(last), birth_date=""):
        return []
    before = predecessors_of(last)
    return before if _uid(key, before) == last.SOPInstanceUID else [last]


def _uid(key: UID, earlier: list[Dataset]) -> UID:
    return identity.derived_uid(key, "sr", [report.SOPInstanceUID for report in earlier])


def _evidence(prior: Reference) -> Dataset:
    instance = Dataset()
    instance.StudyInstanceUID, instance.SeriesInstanceUID = prior.study_uid, prior.series_uid
    instance.SOPClassUID, instance.SOPInstanceUID = prior.sop_class_uid, prior.sop_instance_uid
    return instance
