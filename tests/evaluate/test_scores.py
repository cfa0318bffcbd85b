import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import pearsonr

from scolio.landmarks.spine import C7_TO_L5, Spine, corners_of, direction
from scolio.measurements.anatomy import FilmWarning
from scolio.measurements.curves import Span
from scolio.measurements.film import FilmReport
from scoliotrain.data.ends import derive_ends
from scoliotrain.evaluate.challenge import three_curves
from scoliotrain.evaluate.metrics import confusion, summarise
from scoliotrain.evaluate.scoring import match_curves, score
from tests.data.labelled import fails, run_without_pytorch, succeeds, write_folder
from tests.needs import data_folder
from tools.ablation import table

ROWS = 1536
WAVE = np.array([0, 0.2, 0.5, 0.8, 1, 0.7, 0.3, 0, -0.3, -0.7, -1, -0.9, -0.8, -0.75, -0.7, -0.7, -0.7])


def spine(cobb, wave=WAVE):
    """The largest curve runs from T5 to T11, and the vertebrae lie 60 pixels apart."""
    tilts = wave * cobb / 2
    down = direction(tilts + 90)
    centres = (400, 100) + 60 * np.cumsum(np.vstack([[0, 0], down[1:]]), axis=0)
    middles = centres[:, None] + np.array([-22, 22])[:, None] * down[:, None]
    return Spine(C7_TO_L5[-len(tilts) :], corners_of(middles, 35 * direction(tilts)[:, None].repeat(2, axis=1)))


def warned(*codes):
    return FilmReport(model_version="test", status="measured", warnings=tuple(FilmWarning(code, "") for code in codes))


def values(scores, cases=None):
    summary = summarise(scores, cases or [str(n) for n in range(len(scores))])
    return {key: estimate and estimate.value for key, estimate in summary.items()}


@pytest.mark.parametrize("name", ["cropped", "full-length"])
def test_three_angles_equal_the_published_labels(name):
    for entry in json.loads((data_folder(name) / "labels.json").read_bytes()).values():
        spans = three_curves(Spine(C7_TO_L5[1:], np.array(entry["corners"])), entry["height"])
        assert [span.cobb for span in spans] == pytest.approx(entry["angles"], abs=0.05)


def test_metrics_of_known_errors():
    pairs = [(15, 17), (18, 24), (30, 29), (50, 38)]
    got = values([*(score(spine(a), spine(b), ROWS) for a, b in pairs), score(spine(30), None, ROWS)])
    expected = {
        "measured": 80,
        "mmae": 21 / 4,
        "major_mae": 21 / 4,
        "bias": -5 / 4,
        "within_5": 50,
        "smape": 100 * np.mean([abs(a - b) / (a + b) for a, b in pairs]),
        "endplate_mae": 21 / 4 * np.abs(WAVE).mean() / 2,
        "r_major": pearsonr(*zip(*pairs, strict=True)).statistic,
        "severity_accuracy": 50,
        "moderate_precision": 100 / 3,
        "moderate_recall": 100,
        "moderate_f1": 50,
        "severe_recall": 0,
        "silent_misses": 25,
    }
    assert {key: got[key] for key in expected} == pytest.approx(expected, abs=1e-4)
    assert got["severe_precision"] is got["coverage"] is None


def test_confusion_has_the_labels_in_its_rows():
    assert confusion([score(spine(50), spine(30), ROWS)]) == [[0, 0, 0], [0, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize(("shift", "off"), [(24, False), (36, True)])
def test_distances_and_levels_off(shift, off):
    labels = spine(30)
    got = values([score(labels, replace(labels, corners=labels.corners + np.array([0, shift])), ROWS)])
    assert (got["mpe"], got["med"], got["levels_off"]) == pytest.approx((shift, shift / 3, 100 * off))
    assert (got["endplate_mae_levels_right"] is None) == off


def test_corner_distance_by_region():
    labels = spine(30)
    moved = labels.corners + np.repeat([[3, 0], [0, 12]], [12, 5], axis=0)[:, None]
    got = values([score(labels, replace(labels, corners=moved), ROWS)])
    assert (got["med_thoracic"], got["med_lumbar"]) == pytest.approx((1, 4))


def test_a_model_with_c7_is_compared_by_level_name():
    found = spine(30, np.r_[0, WAVE])
    errors = score(Spine(found.levels[1:], found.corners[1:]), found, ROWS).errors
    assert (errors.corner_distance, errors.curves_false, errors.curves_detected) == (0, 0, 2)


def test_a_curve_is_detected_within_one_level_at_both_ends():
    assert match_curves([Span(4, 10, 30), Span(10, 15, -20)], [Span(5, 9, 30), Span(12, 15, -20)]) == (1, 1)
    assert match_curves([], [Span(5, 9, 30)]) == (0, 1)


def test_the_level_warning_excuses_no_miss():
    scores = [score(spine(50), spine(30), ROWS, warned(code)) for code in ("levels-uncertain", "metal")]
    assert (values(scores)["warned"], values(scores)["silent_misses"]) == (50, 50)


def test_coverage():
    scores = [replace(score(spine(30), spine(30 + miss), ROWS), uncertainty=4) for miss in (1, -3, 3.9, -5)]
    assert values(scores)["coverage"] == 75


def test_copies_of_a_case_do_not_narrow_the_interval():
    scores = [score(spine(30), spine(30 + miss), ROWS) for miss in range(10)]
    cases = [str(n) for n in range(10)]
    once, often = summarise(scores, cases)["mmae"], summarise(scores * 9, cases * 9)["mmae"]
    assert (often.low, often.high) == pytest.approx((once.low, once.high))
    assert once.high - once.low == pytest.approx(2 * 1.96 * np.std(range(10)) / 10**0.5, rel=0.1)


def test_derived_ends():
    assert derive_ends(spine(30)) == (0, 4, 10)
    assert derive_ends(spine(6)) == (4, 10)


def test_evaluate_scores_the_shipped_model_without_pytorch(tmp_path):
    write_folder(tmp_path / "a", ("train", "val"))
    write_folder(tmp_path / "b", ("test", "test", "test"))
    words = ["evaluate", "--data", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "out"]
    done = run_without_pytorch(*words)
    assert done.returncode == 0, done.stderr
    assert "b/film0.png: a copy of the training film" in done.stderr
    assert "1 films that the model has not seen" in done.stderr
    scores = json.loads((tmp_path / "out" / "scores.json").read_text())
    assert {name: group["films"] for name, group in scores["by_data"].items()} == {"a": 1, "b": 2}
    mmae = scores["overall"]["metrics"]["mmae"]["value"]
    assert mmae < 5
    assert f"{mmae:.2f} (" in done.stdout
    rows = list(csv.DictReader((tmp_path / "out" / "films.csv").read_text().splitlines()))
    misses = [abs(float(row["found_max_cobb"]) - float(row["labels_max_cobb"])) for row in rows]
    assert np.mean(misses) == pytest.approx(mmae, abs=1e-3)
    plots = {path.stem for path in (tmp_path / "out").glob("*.??g")}
    assert plots == {"scatter", "bland-altman", "confusion", "angle-matrix"}


def test_evaluate_with_nothing_to_score(tmp_path):
    write_folder(tmp_path, ("train",))
    assert "no film to score" in fails("evaluate", "--data", tmp_path)
    assert "| 1 (1)" in succeeds("evaluate", "--data", tmp_path, "--data", tmp_path, "--all-films").stdout


def test_the_comparison_marks_only_what_exceeds_the_spread_of_the_seeds():
    rows = {"base": [{"mmae": v} for v in (3.8, 4, 4.2)], "a": [{"mmae": 4.3}], "b": [{"mmae": 3.5}], "c": [{}]}
    cells = [line.split("|")[6].strip() for line in table(rows).splitlines()[2:]]
    assert cells == ["4.00 (3.80 to 4.20)", "4.30", "**3.50**", "-"]
    assert "**" not in table({"base": [{"measured": 100 * 71 / 72}] * 3, "same": [{"measured": 100 * 71 / 72}]})
