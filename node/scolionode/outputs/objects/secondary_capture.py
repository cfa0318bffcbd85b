"""The secondary capture."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import highdicom as hd
from pydicom import Dataset

from scolio.image.values import text
from scolio.report.study import StudyReport
from scolionode.outputs.objects.origin import Origin, source_items
from scolionode.outputs.picture.capture import capture_pixels, film_views
from scolionode.outputs.source import Source


def build_secondary(origin: Origin, report: StudyReport, sources: Sequence[Source], font: Path | None) -> Dataset:
    views = film_views(report, sources)
    pixels = capture_pixels(report, views, font)
    # A film's own pixels may not be free of names, so only the headers can say that the capture is.
    said = {text(sources[index].header or Dataset(), "BurnedInAnnotation") for index in views}
    burned_in = "YES" if "YES" in said else "NO" if said <= {"NO"} else None
    sides = {view.drawing.right_side for view in views.values()}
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
