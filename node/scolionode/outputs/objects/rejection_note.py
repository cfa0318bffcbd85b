"""The key object selection that withdraws superseded results, in an archive that follows IHE IOCM."""

from collections.abc import Sequence

from highdicom import ko
from pydicom import Dataset

from scolio.followup.comparison import Reference
from scolionode.dicom import identity
from scolionode.dicom.subject import subject_of
from scolionode.outputs.objects import codes
from scolionode.outputs.objects.origin import Origin, stand_in


def build_note(header: Dataset, superseded: Sequence[Reference], station: str, number: int) -> Dataset:
    if not superseded:
        raise ValueError("There is no result to withdraw.")
    # An archive hides whatever the note lists, and a film can have the SOP class of our picture.
    if not all(identity.is_own_instance(each.series_uid, each.sop_instance_uid) for each in superseded):
        raise ValueError("A rejection note may list only scolionode's own results.")
    if any(each.study_uid != header.StudyInstanceUID for each in superseded):
        raise ValueError("A rejection note may list only results of its own study.")
    superseded = sorted(set(superseded), key=lambda each: each.sop_instance_uid)
    objects = list(map(stand_in, superseded))
    for each in objects:
        if each.SOPClassUID == identity.RESULT_CLASSES["capture"]:
            # By these two, highdicom tells an image from another object.
            each.Rows = each.Columns = None
    key = identity.derived_uid(identity.VERSION, station, subject_of(header).to_json_dict(), superseded, number)
    origin = Origin(header, station, key, "withdraws superseded results")
    content = ko.KeyObjectSelection(codes.REJECTED, objects, description="Superseded by a later revision")
    note = ko.KeyObjectSelectionDocument(evidence=objects, content=content, **origin.arguments("rejection-note"))
    for item in note.ContentSequence:
        if "ReferencedSOPSequence" in item:
            # highdicom gives each a purpose, which TID 2010 forbids.
            del item.ConceptNameCodeSequence
    return origin.finish(note)
