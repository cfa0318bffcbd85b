"""The structured report."""

from dataclasses import astuple

from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset

from scolio.image.values import text
from scolio.measurements.measurement import PRIVATE_SCHEME
from scolio.report.study import StudyReport
from scolionode.dicom import identity
from scolionode.dicom.private_block import attach_record, record_of
from scolionode.outputs.film_image import same_filing
from scolionode.outputs.objects.origin import Origin, person_name, plain_stand_in, spare_searches, stand_in
from scolionode.outputs.objects.sr_content import report_content


def build_report(origin: Origin, report: StudyReport, predecessor: Dataset | None) -> Dataset:
    arguments, review = origin.arguments("sr"), report.review
    prior = report.comparison and report.comparison.prior
    # The report joins the study of the first.
    first, *others = sorted(filter(None, origin.films), key=lambda film: film.study_uid != origin.study_uid)
    others += [prior] if prior and all(astuple(prior)) else []
    root, children = report_content(origin, report)
    scheme = CodingSchemeIdentificationItem(
        PRIVATE_SCHEME, name="scolionode private codes", responsible_organization=identity.MANUFACTURER
    )
    document = sr.Comprehensive3DSR(
        evidence=[plain_stand_in(first), *map(stand_in, others)],
        content=root,
        is_complete=True,
        is_final=review is not None,
        is_verified=review is not None,
        verifying_observer_name=person_name(report.author.name) if review else None,
        verifying_organization=_organization(origin),
        previous_versions=_replaced(origin, predecessor) or None,
        coding_schemes=[scheme],
        **arguments,
    )
    series = document.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence[0]
    series.ReferencedSOPSequence[0].ReferencedSOPClassUID = first.sop_class_uid
    # The constructor copies its content and walks it twice to find the films, which takes longer than making it.
    document.ContentSequence.extend(children)
    if review:
        document.VerifyingObserverSequence[0].VerificationDateTime = f"{review.at:%Y%m%d%H%M%S%z}"
    attach_record(document, record_of(report))
    return spare_searches(origin.finish(document), document.ContentSequence)


def _replaced(origin: Origin, last: Dataset | None) -> list[Dataset]:
    """The SR to name as predecessor."""
    if last is None or last.StudyInstanceUID != origin.study_uid or not same_filing(origin.header, last):
        return []
    return [last]


def _organization(origin: Origin) -> str:
    name = text(origin.header, "InstitutionName").replace("\\", "/").encode()[:64].decode(errors="ignore")
    return name or origin.station or identity.PRODUCT
