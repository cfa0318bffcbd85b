from dataclasses import replace

import numpy as np
import pytest

from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.film import FilmReport
from scolio.report.assembly import assemble
from tests.measurements.spines import film, lateral, tilts_through


def tilts(proximal=0, main=50, lumbar=30):
    """A left curve from T1 to T5, a right one from there to T11, and a left one on to L4."""
    return tilts_through(18, T1=main / 2 - proximal, T5=main / 2, T11=-main / 2, L4=lumbar - main / 2)


def bent(to, *angles, posture="bending", **options):
    """A film with these angles between the same ends, whose trunk leans 20 degrees to the patient's side `to`."""
    shape = tilts(*angles)
    return film(shape - shape.mean() + (-20 if to == "right" else 20), posture=posture, **options)


def flexibility(report):
    curves = report.films[report.main_film].curves
    return {curves[each.curve].upper_end: round(each.value) for each in report.measurements}


@pytest.mark.parametrize("posture", ["bending", None])
def test_each_curve_is_measured_on_the_film_bent_toward_its_convex_side(posture):
    films = [bent("left", 0, 60, -6, posture=posture), bent("right", 0, 30, 40, posture=posture), film(tilts())]
    report = assemble(films, "test")
    assert (report.main_film, flexibility(report)) == (2, {"T5": 40, "T11": 120})
    assert [(each.posture, each.bend, each.severity) for each in report.films] == [
        ("bending", "left", None),
        ("bending", "right", None),
        (None, None, "severe"),
    ]
    assert ("2 films were taken as bending from the lean" in " ".join(report.cautions)) == (posture is None)
    assert [(each.basis.film, each.basis.text, len(each.basis.lines)) for each in report.measurements] == [
        (1, "30°", 2),
        (0, "-6°", 2),
    ]
    assert assemble(report.films, "test") == report


def test_a_bending_film_stored_mirrored_or_named_a_level_off_gives_the_same_flexibility():
    wedged = np.random.default_rng(1).normal(0, 4, 19)
    standing = film(tilts() + wedged[:18], ends=[("T5", "T11")])
    shape = tilts(0, 30, 40) - 20 + wedged[:18]
    plain = flexibility(assemble([standing, film(shape, posture="bending")], ""))
    mirrored = film(shape, posture="bending", mirrored=True, side="right")
    slipped = film(np.append(shape[1:], shape[-1]), posture="bending")
    assert plain and flexibility(assemble([standing, mirrored], "")) == plain
    assert flexibility(assemble([standing, slipped], "")) == plain


@pytest.mark.parametrize(
    ("other", "why"),
    [
        (bent("left", 0, 60, 10), "no measured film is bent to the right"),
        (bent("right", 0, 30, 40, part=slice(6, None)), "an end vertebra is not on the other film"),
        (bent("right", 0, 65, 40), "much larger on the other film"),
        (bent("right", 0, 30, 40, side=None), "side is known on some of the films"),
    ],
)
def test_a_flexibility_that_cannot_be_measured_is_left_out(other, why):
    report = assemble([film(tilts()), other], "test")
    assert "T5" not in flexibility(report)
    assert any(each.reason.startswith("T5 to T11") and why in each.reason for each in report.omitted)


def test_an_upright_second_film_is_not_taken_for_a_bending_one():
    report = assemble([film(tilts()), film(tilts(0, 30, 20))], "test")
    assert [each.posture for each in report.films] == [None, None] and not report.measurements
    assert "tells whether the second frontal film is a bending film" in report.cautions[0]
    assert "Another frontal film: right thoracic curve" in report.impression


def test_a_lone_leaning_film_is_doubted_and_not_relabelled():
    (lone,) = assemble([bent("right", 0, 30, 40, posture=None)], "test").films
    assert (lone.posture, [warning.code for warning in lone.warnings]) == (None, ["posture-unknown"])


def test_correction_in_a_brace():
    report = assemble([film(tilts(0, 35, 15), posture="in-brace"), film(tilts())], "test")
    assert (report.main_film, flexibility(report)) == (1, {"T5": 30, "T11": 50})
    assert "Brace correction: thoracic 30% (50° to 35°)" in report.impression


def test_a_film_with_a_buckle_counts_as_in_a_brace():
    report = assemble(
        [film(tilts()), film(tilts(0, 35, 15), warnings=[FilmWarning("brace-suspected", "A buckle.")])], "test"
    )
    assert (report.main_film, flexibility(report)) == (0, {"T5": 30, "T11": 50})
    assert "strap buckle" in report.cautions[0]


def test_a_stitched_image_wins_over_its_parts():
    def refused(code, **facts):
        return FilmReport(status="refused", reason="No.", reason_code=code, **facts)

    whole, upper, other = film(tilts()), film(tilts(), part=slice(0, 13)), bent("left", 0, 60, 0, part=slice(5, None))
    films = [upper, refused("partial-spine"), refused("no-spine", uid="1"), other]

    def statuses(last):
        return [each.status for each in assemble([*films, last], "test").films]

    assert statuses(whole) == ["skipped", "skipped", "refused", "measured", "measured"]
    assert statuses(replace(whole, stitched=True)) == ["skipped", "skipped", "skipped", "measured", "measured"]
    assert statuses(replace(whole, stitched=True, parts=("1",)))[2] == "skipped"
    assert statuses(refused("no-spine", stitched=True))[:3] == ["measured", "refused", "refused"]


def test_a_part_that_leans_as_those_levels_do_on_the_whole_film_is_not_a_bending_film():
    shape = tilts_through(18, T3=25, T9=15, L2=-35)
    report = assemble([film(shape), film(shape, part=slice(0, 13))], "test")
    assert [each.status for each in report.films] == ["measured", "skipped"]


def lenke(standing, on_bending=None, profile=None, **options):
    """`on_bending` are the three curves' angles, each on the film bent toward it."""
    proximal, main, lumbar = on_bending or np.multiply(standing, 0.3)
    films = [
        film(tilts(*standing), **{"sacrum": 0} | options),
        bent("right", standing[0], main, standing[2]),
        bent("left", proximal, standing[1], lumbar),
        lateral(**profile or {}),
    ]
    report = assemble(films, "test")
    return next((each.text for each in report.findings if each.name == "lenke"), None) or report.omitted[-1].reason


@pytest.mark.parametrize(
    ("standing", "on_bending", "profile", "expected"),
    [
        ((20, 50, 30), None, None, "1"),
        ((30, 50, 30), (24.9, 30, 24.9), None, "1"),
        ((30, 50, 30), (25, 30, 10), None, "2"),
        ((0, 50, 30), None, {"t2_to_t5": 20}, "2"),
        ((55, 50, 30), (40, 10, 10), None, "2"),
        ((20, 50, 40), (5, 30, 25), None, "3"),
        ((20, 50, 30), None, {"t10_to_l2": 20}, "3"),
        ((20, 50, 54.9), (5, 30, 10), None, "3"),
        ((30, 50, 40), (26, 30, 26), None, "4"),
        ((30, 50, 60), (26, 30, 26), None, "4"),
        ((0, 30, 50), (0, 20, 30), None, "5C"),
        ((20, 50, 55), (5, 30, 10), None, "6C"),
        ((0, 30, 50), (0, 20, 30), {"t10_to_l2": 25}, "6C"),
        ((30, 35, 50), (26, 20, 30), None, "The pattern has no type."),
    ],
)
def test_lenke_types(standing, on_bending, profile, expected):
    assert lenke(standing, on_bending, profile).startswith(expected)


@pytest.mark.parametrize(("kyphosis", "modifier"), [(9.9, "-"), (10, "N"), (40, "N"), (40.1, "+")])
def test_the_sagittal_modifier(kyphosis, modifier):
    assert lenke((0, 50, 30), profile={"t5_to_t12": kyphosis})[-1] == modifier


@pytest.mark.parametrize(("away", "modifier"), [(0, "A"), (15, "A"), (20, "B"), (42, "B"), (50, "C"), (None, "?")])
def test_the_lumbar_modifier(away, modifier):
    standing = film(tilts())
    apex = next(each for each in standing.vertebrae if each.level == standing.curves[-1].apex)
    x = np.mean(apex.corners, axis=0)[0] - (away or 0)
    sacrum = {} if away is None else {"s1_left": (x - 40, 1200), "s1_right": (x + 40, 1200)}
    assert lenke((0, 50, 30), sacrum=None, **sacrum) == f"1{modifier}N"


@pytest.mark.parametrize("lacking", [1, 2, 3])
def test_no_lenke_type_without_its_films(lacking):
    films = [film(tilts()), bent("right", 0, 30, 30), bent("left", 0, 50, 10), lateral()]
    assert "bends to 10°" in " ".join(assemble(films, "test").findings[0].reasons)
    report = assemble(films[:lacking] + films[lacking + 1 :], "test")
    assert not report.findings and "lenke" in [each.name for each in report.omitted]


def test_lenke_is_listed_as_left_out_only_by_a_study_with_a_bending_film():
    assert not assemble([film(tilts()), lateral()], "test").omitted


def test_a_screen_capture_is_skipped_beside_its_original():
    original, capture = replace(film(tilts()), uid="1"), {"screen_capture": True}
    turned = replace(film(tilts() + 12, mirrored=True), **capture)
    named = replace(film(tilts(0, 10, 10)), copy_of="1", **capture)
    sheet = FilmReport(status="refused", reason="No.", reason_code="no-spine", **capture)
    other = replace(lateral(), **capture)
    report = assemble([turned, named, sheet, other, original], "test")
    assert [each.reason_code for each in report.films] == ["copy", "copy", "copy", None, None]
    assert assemble([turned], "test").main_film == 0
