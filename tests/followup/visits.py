"""Spines of known shape, and the reports of a fake patient's visits. No network runs."""

from dataclasses import replace

import numpy as np
from pydicom.uid import generate_uid

from scolio.image.radiograph import Radiograph
from scolio.landmarks.spine import C7_TO_L5, Spine, corners_of, direction
from scolio.measurements.assessment import Assessment, Doubt
from scolio.measurements.frontal import assess_spine
from scolionode.dicom.private_block import report_of
from scolionode.outputs.build import build_results
from tests.films import dx

TILTS = np.array([10, 11, 12, 13, 15, 12, 6, -1, -8, -14, -17, -14, -7, 1, 7, 10, 5], float)
"""T5 to T11 measures 32 degrees, convex to the image's left; T11 to L4 measures 27."""
SHAPE = (1000, 600)


def spine(tilts, *, slip=0, mirrored=False, size=1.0, noise=0.0, rng=None):
    """With a slip of 1, the vertebra that the tilts call T5 is named T6."""
    tilts = np.pad(np.asarray(tilts, float), 2, mode="edge")[2 - slip :][: len(tilts)] * (-1 if mirrored else 1)
    down = direction(tilts + 90) * 40
    middles = (np.cumsum(down, axis=0) - down / 2)[:, None] + np.array([-0.4, 0.4])[:, None] * down[:, None]
    angles = np.repeat(tilts[:, None], 2, axis=1)
    if noise:
        angles, middles = angles + rng.normal(0, noise, angles.shape), middles + rng.normal(0, 0.8, middles.shape)
    return Spine(C7_TO_L5[-len(tilts) :], corners_of(middles, direction(angles) * 24) * size + (300, 40))


def measurement(date, tilts=TILTS, *, side="left", uncertainty=2.0, warned=False, conditions=(), shape=None, **header):
    """The header, radiograph and assessment of a film. No tilts make a refusal; `shape` goes to `spine`."""
    film = dx(np.zeros(SHAPE, np.uint8), StudyDate=date, **header)
    radiograph = Radiograph(np.zeros(SHAPE, np.float32), np.eye(3), SHAPE, side, conditions=conditions)
    if tilts is None:
        refusal = Assessment(model_version="test", status="refused", reason="No spine.", reason_code="no-spine")
        return film, radiograph, refusal
    assessment = assess_spine(spine(tilts, **(shape or {})), radiograph, "test")
    curves = tuple(replace(curve, uncertainty=uncertainty) for curve in assessment.curves)
    warnings = (Doubt("metal", "Metal lies over the spine."),) if warned else ()
    return film, radiograph, replace(assessment, curves=curves, warnings=warnings)


def visit(*arguments, **options):
    """The `Report` of a `measurement`."""

    return replace(report_of(*measurement(*arguments, **options)), uid=generate_uid(), series_uid=generate_uid())


def stored_report(*arguments, predecessor=None, **options):
    """The SR of a `measurement`."""

    return build_results(*measurement(*arguments, **options), ["sr"], predecessor=predecessor)["sr"]
