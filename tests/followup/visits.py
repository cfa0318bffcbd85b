"""Spines of known shape, and the reports of a fake patient's visits. No network runs."""

from dataclasses import replace

import numpy as np

from scolio.followup.facts import facts_of
from scolio.image.radiograph import Radiograph
from scolio.landmarks.landmarks import Landmarks
from scolio.landmarks.spine import C7_TO_L5, Spine, corners_of, direction
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.measure_film import measure_film
from scolio.report.assembly import assemble
from scolionode.outputs.results import FilmImage, build_results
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


def measurement(date, tilts=TILTS, *, side="left", posture=None, warnings=(), facts=None, shape=None, **header):
    """The header, radiograph and report of a film. No tilts make a refusal.

    `shape` goes to `spine`, and `facts` are further fields of the film's report.
    """
    header = dx(np.zeros(SHAPE, np.uint8), StudyDate=date, **header)
    radiograph = Radiograph(np.zeros(SHAPE, np.float32), np.eye(3), SHAPE, side)
    film = FilmReport(status="refused", reason="No spine.", reason_code="no-spine", frame=Frame.of(radiograph))
    if tilts is not None:
        film = measure_film(Landmarks("frontal", spine(tilts, **(shape or {}))), film.frame, warnings, posture)
    return header, radiograph, replace(film, uid=header.SOPInstanceUID, model_version="test", **facts or {})


def visit(*arguments, **options):
    """The `StudyFacts` of a `measurement`."""
    header, _, film = measurement(*arguments, **options)
    return facts_of([film], [header])


def stored_report(*arguments, predecessor=None, signed=None, **options):
    """The SR of a `measurement`. `signed` are keywords of `assemble`."""
    header, radiograph, film = measurement(*arguments, **options)
    report = assemble([film], "test", **signed or {})
    return build_results(report, [FilmImage(header, radiograph)], ["sr"], predecessor=predecessor)[0].dataset
