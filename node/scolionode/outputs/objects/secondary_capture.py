"""The picture as a DICOM object."""

import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import highdicom as hd
from pydicom import Dataset

from scolio.image.values import text
from scolio.report.study import StudyReport
from scolionode.outputs.objects.origin import Origin, source_items
from scolionode.outputs.picture.film import View
from scolionode.outputs.picture.sheet import picture_pixels


def build_secondary(
    origin: Origin, report: StudyReport, views: Sequence[View], headers: Iterable[Dataset | None], font: Path | None
) -> Dataset:
    """`headers` are those of the films whose pixels the views show."""
    pixels = picture_pixels(report, views, font)
    # A film's own pixels may not be free of names, so only the headers can say that the picture is.
    said = {text(header or Dataset(), "BurnedInAnnotation") for header in headers}
    burned_in = "YES" if "YES" in said else "NO" if said <= {"NO"} else None
    sides = {view.drawing.right_side for view in views}
    capture = hd.sc.SCImage(
        pixel_array=pixels,
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        study_instance_uid=origin.study_uid,
        patient_orientation=("R" if sides == {"right"} else "L", "F"),
        **origin.arguments("capture", (zlib.crc32(pixels.data), burned_in)),
    )
    if sides not in ({"left"}, {"right"}):
        # highdicom insists on an orientation, where the standard allows an empty one.
        capture.PatientOrientation = []
    if burned_in:
        capture.BurnedInAnnotation = burned_in
    capture.ConversionType = "WSD"
    capture.BodyPartExamined = "SPINE"
    capture.ImageComments = "\r\n".join(report.impression.splitlines()).encode()[:10240].decode(errors="ignore")
    capture.SourceImageSequence = source_items(origin)
    return origin.finish(capture)
