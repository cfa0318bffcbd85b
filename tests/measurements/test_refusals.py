"""How the pixels' view and the header's are weighed, and how much of a spine is enough."""

from dataclasses import replace

import numpy as np
import pytest

from scolio.image.radiograph import Radiograph, StatedView
from scolio.landmarks.film_kind import FilmKind
from scolio.landmarks.finding import Finding
from scolio.landmarks.manifest import SHIPPED, Manifest, Thresholds
from scolio.landmarks.spine import C7_TO_S1, Spine
from scolio.landmarks.uprighting import Uprighted
from scolio.measurements.model_warnings import model_warnings
from scolio.measurements.refusals import finding_refusal

FILM = Radiograph(np.zeros((1000, 300), np.float32), np.eye(3), (1000, 300))
CORNERS = np.array([[100.0, 20], [160, 20], [100, 55], [160, 55]]) + np.arange(19)[:, None, None] * (0, 50)
FRONTAL, LATERAL = FilmKind(0.995, 0.001), FilmKind(0.001, 0.995, right=0.99)


def found(kind=FRONTAL, kept=slice(None), corners=CORNERS):
    spine = Spine(C7_TO_S1[kept], corners[kept], np.ones(19)[kept])
    return Finding(spine, 0.5, 2.0, None, spine.angles[None], kind=kind)


def outcome(finding, **header):
    """The code of the refusal, or the codes of the warnings."""
    film = replace(FILM, **header)
    if refusal := finding_refusal(finding, film, Thresholds()):
        return refusal.code
    manifest = Manifest.load(SHIPPED).model_copy(update={"thresholds": Thresholds()})
    return [warning.code for warning in model_warnings(Uprighted(film, finding), manifest)]


@pytest.mark.parametrize(
    ("kind", "stated", "expected"),
    [
        (FRONTAL, None, []),
        (FRONTAL, StatedView("lateral", True), "lateral"),
        (FRONTAL, StatedView("lateral", False), ["view-disputed"]),
        (FilmKind(0.93, 0.06), StatedView("lateral", False), "lateral"),
        (FilmKind(0.7, 0.29), StatedView("frontal", True), "view-unclear"),
        (FilmKind(0.7, 0.29), None, "view-unclear"),
        (LATERAL, None, ["few-training-films"]),
        (LATERAL, StatedView("frontal", True), ["view-disputed", "few-training-films"]),
        (FilmKind(0.06, 0.93), StatedView("frontal", True), "view-unclear"),
        (FilmKind(0.2, 0.1), None, "no-spine"),
    ],
)
def test_the_pixels_and_the_header_are_two_witnesses(kind, stated, expected):
    assert outcome(found(kind), stated_view=stated) == expected


@pytest.mark.parametrize(
    ("heart_right", "right_side", "expected"),
    [(0.99, "left", []), (0.99, "right", ["side-doubtful"]), (0.01, "left", ["side-doubtful"]), (0.01, None, [])],
)
def test_the_heart_only_doubts_the_header(heart_right, right_side, expected):
    assert outcome(found(replace(FRONTAL, right=heart_right)), right_side=right_side) == expected


def test_twelve_vertebrae_are_enough_and_need_an_end_to_count_from():
    assert outcome(found(kept=slice(1, 13))) == outcome(found(kept=slice(6, 19))) == []
    assert outcome(found(kept=slice(3, 16))) == ["levels-uncertain"]
    assert outcome(found(kept=slice(7, 19))) == "partial-spine"
    assert outcome(found(kept=slice(1, 3))) == "no-spine"


def test_a_count_between_c7_and_s1_needs_less_margin():
    def warnings(kept, margin):
        manifest = Manifest.load(SHIPPED)
        return model_warnings(Uprighted(FILM, replace(found(kept=kept), level_margin=margin)), manifest)

    assert not warnings(slice(19), 0.25)
    assert warnings(slice(19), 0.1)[0].code == warnings(slice(18), 0.25)[0].code == "levels-uncertain"


def test_a_film_that_could_be_a_chest_film_needs_more_certainty():
    doubtful = FilmKind(0.7, 0.0)
    assert (outcome(found(doubtful)), outcome(found(doubtful, slice(14)))) == ([], "no-spine")


def test_a_faint_chain_is_not_taken_for_a_part_of_the_spine():
    part = found(kept=slice(13))
    assert outcome(replace(part, spine=replace(part.spine, confidence=np.full(13, 0.6)))) == "partial-spine"


def test_a_wide_film_without_the_lower_spine_is_a_chest_film_unless_it_is_a_bending_film():
    wide = np.zeros((700, 900), np.float32)
    assert outcome(found(kept=slice(14)), pixels=wide) == "no-spine"
    assert outcome(found(kept=slice(14)), pixels=wide, posture="bending") == []
    assert outcome(found(kept=slice(5, 19)), pixels=wide) == []


def test_a_sacrum_that_slopes_backwards_refuses_the_lateral_film():
    corners = CORNERS.copy()
    corners[-1, [0, 2], 1] += 30
    assert outcome(found(LATERAL, corners=corners)) == "front-unclear"
    assert outcome(found(replace(LATERAL, right=0.01), corners=corners)) == ["few-training-films"]


def test_c7_and_s1_are_never_placed_beyond_the_film():
    assert found().on_film((1000, 300)).spine.levels == C7_TO_S1
    assert found(corners=CORNERS - (0, 30)).on_film((895, 300)).spine.levels == C7_TO_S1[1:-1]
    assert found(corners=CORNERS - (0, 130)).on_film((700, 300)).spine.levels == C7_TO_S1[3:16]


def test_a_chest_film_is_refused_whatever_levels_were_read_into_it():
    wide = np.zeros((1000, 750), np.float32)
    assert outcome(found(kept=slice(16)), pixels=wide) == "no-spine"
    assert outcome(found(kept=slice(18)), pixels=wide) == []
    assert outcome(replace(found(kept=slice(18)), misfit=2), pixels=wide) == "no-spine"


@pytest.mark.parametrize(("kind", "view"), [(LATERAL, "lateral"), (FilmKind(0.6, 0.3), None)])
def test_a_lumbar_film_is_a_partial_spine_even_if_its_view_is_unclear(kind, view):
    refusal = finding_refusal(found(kind, slice(12, 19)), FILM, Thresholds())
    assert (refusal.code, refusal.view, "only the lower spine" in refusal.reason) == ("partial-spine", view, True)
