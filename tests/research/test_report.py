"""`scolionode report` on an export with two visits of one patient, a stranger in the same study, and a picture."""

import csv
import json
import os
import re
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread

from scolio.report.study import StudyReport
from scolio.synthetic.phantom import draw_phantom
from scolionode.research.batch.out_folder import OutFolder
from scolionode.research.batch.text import study_text
from tests.cli.calls import call, lines, write
from tests.films import dx, phantom
from tests.image.encodings import saved

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BLANK = np.zeros((300, 100), np.uint8)
TODAY = {"StudyInstanceUID": "2.25.2", "StudyDate": "20250301", "StationName": "ROOM 1"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    films, worse = root / "films", draw_phantom(phantom().spine.angles.mean(axis=1) * 1.4).pixels
    write(films / "a" / "IM1", dx(worse, SeriesDescription="PA standing", **TODAY))
    write(films / "b" / "IM1", dx(BLANK, PatientID="TEST-0002", **TODAY))
    write(films / "c" / "IM1", dx(SeriesDescription="AP bending left", **TODAY))
    with zipfile.ZipFile(films / "last year.zip", "w") as archive:
        archive.writestr("DICOM/IM1", saved(dx(StudyInstanceUID="2.25.1")).getvalue())
    with zipfile.ZipFile(films / "letter.docx", "w") as archive:
        archive.writestr("media/film.dcm", saved(dx(BLANK)).getvalue())
    Image.fromarray(BLANK).save(films / "picture.bmp")
    arguments = "report", films, "--json", "--out", root / "out"
    result = call(*arguments, "--workers", 2)
    return SimpleNamespace(films=films, out=root / "out", arguments=arguments, result=result, found=lines(result))


def sources(report, folder):
    return [film["source"].removeprefix(f"{folder}/") for film in report["films"]]


def test_films_are_grouped_by_patient_and_study_with_earlier_visits_first(run):
    expected = [["last year.zip/DICOM/IM1"], ["b/IM1"], ["a/IM1", "c/IM1"], ["picture.bmp"]]
    assert [sources(report, run.films) for report in run.found] == expected
    assert run.result.exit_code == 0 and "letter.docx: skipped" in run.result.stderr


def test_a_line_has_the_documented_keys(run):
    report = run.found[2]
    assert set(report) >= {"model_version", "author", "films", "measurements", "comparison", "impression"}
    assert (report["report_version"], report["revision"], report["author"]["kind"]) == (1, 1, "model")
    assert [(film["view"], film["posture"]) for film in report["films"]] == [
        ("frontal", "standing"),
        ("frontal", "bending"),
    ]
    for measurement in report["films"][0]["measurements"]:
        assert set(measurement) >= {"name", "value", "unit", "interval"}


def test_a_patients_visits_are_compared_and_nobody_elses(run):
    assert [bool(report["comparison"]) for report in run.found] == [False, False, True, False]
    comparison = run.found[2]["comparison"]
    assert comparison["interval_days"] == 365 and comparison["possible_progression"]


def test_out_holds_every_output_of_a_study(run):
    assert json.loads((run.out / "a/IM1.json").read_text()) == run.found[2]
    Image.open(run.out / "a/IM1.overlay.png").verify()
    for kind in ("sr", "capture", "gsps", "gsps-2"):
        assert dcmread(run.out / f"a/IM1.{kind}.dcm").StudyInstanceUID == "2.25.2"
    assert dcmread(run.out / "b/IM1.sr.dcm").PatientID == "TEST-0002"
    for name in ("a/IM1", "picture.bmp", "last year/DICOM/IM1"):
        assert (run.out / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_the_csv_has_a_row_for_each_measurement(run):
    rows = list(csv.DictReader((run.out / "measurements.csv").read_text("utf-8-sig").splitlines()))
    film = run.found[2]["films"][0]
    own = [row for row in rows if row["source"] == film["source"]]
    expected = [(each["name"], each["value"]) for each in film["measurements"]]
    assert [(row["measurement"], float(row["value"])) for row in own[: len(expected)]] == expected
    about = [own[0][name] for name in ("patient_id", "study_date", "age", "sex", "view", "posture", "xray_unit")]
    assert about == ["TEST-0001", "2025-03-01", "15.16", "O", "frontal", "standing", "ROOM 1"]
    assert "1" in [row["possible_progression"] for row in own if row["measurement"] == "cobb-change"]
    assert [(row["reason_code"], row["value"]) for row in rows if row["status"] == "refused"] == [("blank", "")] * 2
    major = next(curve for curve in film["curves"] if curve["major"])
    assert float(own[0]["followed_cobb"]) == pytest.approx(major["cobb"], abs=2) and own[0]["verdict"] == "progression"


def test_the_text_shows_every_measurement_and_the_impression(run):
    report = StudyReport.from_dict(run.found[2])
    text = study_text(report)
    for each in (*report.films[0].measurements, *report.measurements):
        assert any(
            each.label in line and each.text in re.sub(" ± [0-9]+(°| mm)", "", line) for line in text.splitlines()
        )
    assert all(line in text for line in report.impression.splitlines())


def test_the_same_call_again_measures_nothing_and_writes_nothing_new(run, monkeypatch):
    before = set(run.out.rglob("*"))
    monkeypatch.setattr("subprocess.Popen", pytest.fail)
    again = call(*run.arguments)
    assert lines(again) == run.found and "finished 4 of the 4" in again.stderr
    assert set(run.out.rglob("*")) == before


def test_an_interrupted_run_goes_on_where_it_stopped(tmp_path, monkeypatch):
    for name in "abc":
        write(tmp_path / "films" / name, dx(BLANK, StudyDate=f"2024030{ord(name) - 96}"))
    save = OutFolder.save

    def interrupted(folder, name, *rest):
        save(folder, name, *rest)
        if name == "b":
            raise KeyboardInterrupt

    arguments = "report", tmp_path / "films", "--json", "--out", tmp_path / "out"
    with monkeypatch.context() as patched:
        patched.setattr(OutFolder, "save", interrupted)
        assert len(lines(call(*arguments))) == 1
    os.utime(tmp_path / "out" / "a.json", (1, 1))
    result = call(*arguments)
    assert len(lines(result)) == 3 and "finished 1 of the 3" in result.stderr
    assert sorted(path.name for path in (tmp_path / "out").glob("*.json")) == ["a.json", "b.json", "c.json"]
    assert (tmp_path / "out" / "a.json").stat().st_mtime == 1
    (table,) = (tmp_path / "out").glob("*.csv*")
    assert table.name == "measurements.csv" and len(table.read_text().splitlines()) == 4


@pytest.mark.parametrize("prior", ["out/last year/DICOM/IM1.sr.dcm", "films/last year.zip"])
def test_a_prior_is_a_report_or_a_film_of_that_patient(prior, run):
    result = call("report", run.films / "a", run.films / "b", "--json", "--prior", run.out.parent / prior)
    own, stranger = lines(result)
    assert own["comparison"]["possible_progression"] and stranger["comparison"] is None
    assert result.exit_code == 2 and "the Patient IDs differ" in result.stderr


def test_one_study_takes_pictures_together_but_never_two_patients(run):
    result = call("report", run.films / "picture.bmp", run.films / "absent.png", "--one-study", "--json")
    (report,) = lines(result)
    assert [film["status"] for film in report["films"]] == ["refused", "failed"] and result.exit_code == 1
    result = call("report", run.films / "a", run.films / "b", "--one-study", "--json")
    assert (result.exit_code, result.stdout) == (2, "") and "more than one patient" in result.stderr


def test_agreement_takes_the_folder_or_the_lines_and_measures_nothing(run, tmp_path, monkeypatch):
    monkeypatch.setattr("subprocess.Popen", pytest.fail)
    (readings := tmp_path / "readings.csv").write_text("Patient ID,Date,Cobb\nTEST-0001,2025-03-01,40")
    (printed := tmp_path / "reports.jsonl").write_text(run.result.stdout)
    for number, paths in enumerate([[run.out], [run.films / "a", run.out / "measurements.csv"], [printed, readings]]):
        result = call("agreement", *paths, "--readings", readings, "--json", "--out", tmp_path / str(number))
        assert lines(result)[0]["bias"] == pytest.approx(run.found[2]["films"][0]["max_cobb"] - 40)
        assert ("data:image/jpeg" in (tmp_path / str(number) / "agreement.html").read_text("utf-8")) == (number < 2)


def test_the_key_of_the_aliases_is_made_apart_from_the_tables_and_used_again(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    write(tmp_path / "films" / "a", dx(BLANK))
    paths = [tmp_path / "shared" / name for name in ("a.csv", "b.csv")]
    results = [call("report", tmp_path / "films", "--visits", path, "--pseudonymise") for path in paths]
    assert str(tmp_path / "settings" / "scolionode" / "alias.key") in results[0].stderr
    assert sorted(paths[0].parent.iterdir()) == paths and paths[0].read_bytes() == paths[1].read_bytes()
    assert b"TEST" not in paths[0].read_bytes()
    assert call("report", tmp_path / "films", "--json", "--pseudonymise").exit_code == 2
