"""The secondary capture."""

import zlib

import highdicom as hd
from pydicom import Dataset
from pydicom.uid import UID

from scolio.followup.comparison import Comparison
from scolio.image.radiograph import Radiograph
from scolio.measurements.assessment import Assessment
from scolionode.dicom import identity
from scolionode.outputs import wording
from scolionode.outputs.objects import codes
from scolionode.outputs.objects.origin import Origin
from scolionode.outputs.picture.capture import capture_pixels


def build_secondary(
    origin: Origin,
    key: UID,
    source: Dataset,
    radiograph: Radiograph | None,
    assessment: Assessment,
    comparison: Comparison | None,
) -> Dataset:
    pixels = capture_pixels(radiograph, assessment, comparison)
    # The film's own pixels may not be free of names, so only its header can say that the capture is.
    burned_in = source.get("BurnedInAnnotation") if radiograph else "NO"
    side = wording.shown_side(radiograph, assessment)
    capture = hd.sc.SCImage(
        pixel_array=pixels,
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        study_instance_uid=origin.film.StudyInstanceUID,
        patient_orientation=("R" if side == "right" else "L", "F"),
        **origin.arguments("capture", identity.derived_uid(key, "capture", zlib.crc32(pixels.data), burned_in)),
    )
    if side is None:
        # highdicom insists on an orientation, where the standard allows an empty one.
        capture.PatientOrientation = []
    if burned_in in ("YES", "NO"):
        capture.BurnedInAnnotation = burned_in
    capture.ConversionType = "WSD"
    capture.BodyPartExamined = "SPINE"
    capture.ImageComments = wording.impression(assessment, comparison)
    film = Dataset()
    film.ReferencedSOPClassUID, film.ReferencedSOPInstanceUID = origin.film.SOPClassUID, origin.film.SOPInstanceUID
    film.PurposeOfReferenceCodeSequence = [hd.sr.CodedConcept.from_code(codes.SOURCE_IMAGE)]
    capture.SourceImageSequence = [film]
    return origin.finish(capture)
