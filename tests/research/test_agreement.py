import json
from datetime import date
from pathlib import PurePosixPath

import numpy as np
import openpyxl
import pytest

from scolio.image.patient import Filing, Patient
from scolionode.research.agreement.columns import Hints
from scolionode.research.agreement.matching import match
from scolionode.research.agreement.quantities import COBB, LUMBAR, NO_CURVE, THORACIC, FilmValues, of_curves
from scolionode.research.agreement.readings import read_readings
from scolionode.research.agreement.statistics import agreement, at_threshold, icc, share
from scolionode.research.batch.inputs import Input
from scolionode.research.batch.survey import SurveyedFile, studies_of
from scolionode.research.sheets.table import TableError
from tests.cli.calls import call, write
from tests.films import dx
from tests.followup.visits import TILTS, visit
from tests.research.cohorts import tables

CLEAN = "file,cobb\na/IM1,25.5\nfilm.png,40\n"


def surveyed(name, study="", accession="", patient="", day=None):
    filing = Filing(Patient(patient), study, day and date.fromisoformat(day))
    return SurveyedFile(Input(f"/data/films/{name}", PurePosixPath(name), True), filing, accession)


STUDIES = studies_of(
    [
        surveyed("a/IM1", "2.25.1", "00123", "0077", "2024-03-01"),
        surveyed("a/IM2", "2.25.1", "00123", "0077", "2024-03-01"),
        surveyed("b/IM1", "2.25.2", "TWICE", "0077", "2024-01-03"),
        surveyed("c/IM3", "2.25.3", "TWICE", "TEST-2", "2024-01-25"),
        surveyed("d/IM4", "2.25.4", "", "TEST-2", "2024-01-25"),
        surveyed("film.png"),
    ]
)


def read(tmp_path, content, **hints):
    (path := tmp_path / "readings").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_readings(path, Hints(**hints), print).rows


def matched(tmp_path, content, **hints):
    cases, left_out = match(read(tmp_path, content, **hints), STUDIES)
    found = {" ".join(str(film.input.name) for film in case.films): [*case.values[COBB].values()] for case in cases}
    return found, [(row.line, row.kind) for row in left_out]


def compared(tmp_path, content, *arguments):
    (path := tmp_path / "readings.csv").write_text(content)
    result = call("agreement", "--readings", path, *arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "Readings, 2024\r\n\r\nFile name;Cobb angle (°);Notes\r\na\\IM1;25,5°;ok\r\nFILM;40;\r\n;;\r\n".encode(
            "cp1252"
        ),
        "FileName\tPatient\tCobbAngle\tCobb level\nD:\\export\\films\\a\\IM1\t1\t25.5\tT5\nfilm.png\xa0\t2\t40 deg\tT6",
        CLEAN.encode("utf-16"),
        CLEAN + "file,cobb\nfilm.png,40.0",
    ],
)
def test_readings_as_people_save_them(tmp_path, content):
    assert matched(tmp_path, content) == ({"a/IM1": [25.5], "film.png": [40]}, [])


def test_a_workbook_whose_accession_numbers_lost_their_zeros(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Our audit"], [], ["Acc. No.", "Reader 1", "Reader 2"], [123, 25.5, 27]):
        sheet.append(row)
    book.save(path := tmp_path / "readings.xlsx")
    assert matched(tmp_path, path.read_bytes()) == ({"a/IM1 a/IM2": [25.5, 27]}, [])


def test_a_row_for_each_reader(tmp_path):
    content = "StudyInstanceUID,reader,cobb\n2.25.2,A,20\n2.25.2,B,24"
    assert matched(tmp_path, content) == ({"b/IM1": [20, 24]}, [])


def test_doubtful_rows_are_listed_and_never_guessed(tmp_path):
    rows = {
        "IM1,,10": "ambiguous",
        "z/IM3,,10": "unmatched",
        ",TWICE,10": "ambiguous",
        "IM3,123,10": "ambiguous",
        ",1.23E+11,10": "unmatched",
        "film.png,,10": "ambiguous",
        "film,,12": "ambiguous",
        "IM2,,<10": "unusable",
        "IM2,,-99": "unusable",
        "IM2,,": "unusable",
    }
    found, left_out = matched(tmp_path, "\n".join(["file,accession,cobb", *rows, "IM1,TWICE,30"]))
    assert (found, left_out) == ({"b/IM1": [30]}, list(enumerate(rows.values(), 2)))


def test_a_sheet_keyed_by_patient_and_date(tmp_path):
    rows = ["A,77,1/1/2010,01/03/2024,20", "B,test-2,,2024-01-25,9", "A,77,,2024-01-04,9", "A,77,,soon,9"]
    content = "\n".join(["Patient,MRN,DOB,Exam date,Cobb", *rows])
    with pytest.raises(TableError, match="line 2: the date 01/03/2024 is ambiguous"):
        matched(tmp_path, content)
    left_out = [(3, "ambiguous"), (4, "unmatched"), (5, "unusable")]
    assert matched(tmp_path, content, date_order="dmy") == ({"a/IM1 a/IM2": [20]}, left_out)
    assert matched(tmp_path, content, date_order="mdy") == ({"b/IM1": [20]}, left_out)
    assert matched(tmp_path, "Nr,Tag,Cobb\n77,2024-01-03,20", patient="nr", date="tag") == ({"b/IM1": [20]}, [])
    assert matched(tmp_path, "Patient ID,Date,Accession,Cobb\n77,01/03/2024,123,20") == ({"a/IM1 a/IM2": [20]}, [])


def test_each_region_is_a_curve_of_its_own(tmp_path):
    content = "Bild,Thoracic Cobb,Lumbar Cobb,Thoracic kyphosis Cobb,Thoracic apex\nfilm.png,20,40,55,8"
    with pytest.raises(TableError, match="--key"):
        read(tmp_path, content)
    values = {"main-thoracic-cobb": {"Reader": 20}, "lumbar-cobb": {"Reader": 40}, COBB: {"Reader": 40}}
    assert read(tmp_path, content, key="bild")[0].values == values
    assert matched(tmp_path, content, key="bild", cobb=["thoracic cobb"])[0] == {"film.png": [20]}
    with pytest.raises(TableError, match="may not be readings of one angle"):
        read(tmp_path, "file,Thoracic Cobb pre,Thoracic Cobb post\nfilm.png,40,20")


@pytest.mark.parametrize(
    "head",
    [
        "Cobb 1,Cobb 2,Cobb 3",
        "Cobb,Cobb II,Cobb III",
        "1st Cobb,2nd Cobb,3rd Cobb",
        "Curve 1 Cobb,Curve 2 Cobb,Curve 3 Cobb",
    ],
)
def test_numbered_columns_may_be_curves_or_readers_so_it_asks(tmp_path, head):
    content = f"Accession number,{head}\n123,28,38,25"
    with pytest.raises(TableError, match="several curves, or several readers"):
        read(tmp_path, content)
    curves = {COBB: {"Reader": 38}, "second-cobb": {"Reader": 28}, "third-cobb": {"Reader": 25}}
    assert read(tmp_path, content, numbered="curves")[0].values == curves
    assert matched(tmp_path, content, cobb=head.split(","))[0] == {"a/IM1 a/IM2": [28, 38, 25]}


def test_a_bad_cell_costs_only_what_rests_on_it(tmp_path):
    (row,) = read(tmp_path, 'file,"Cobb, reader 1","Cobb, reader 2",SVA\nfilm.png,<10,12,3 cm')
    assert (row.values, len(row.bad_cells), row.problem) == ({COBB: {"Cobb, reader 2": 12}}, 2, None)
    (row,) = read(tmp_path, "file,Thoracic Cobb,Lumbar Cobb\nfilm.png,400,20")
    assert row.values == {"lumbar-cobb": {"Reader": 20}}


def test_many_rows_with_one_key_give_little_output(tmp_path):
    results = tables(tmp_path, [visit("20240301")]).paths[0]
    rows = [f"ACC-0,R{n},{20 + n % 7}" for n in range(2000)]
    assert len(compared(tmp_path, "\n".join(["accession,reader,cobb", *rows]), results)["readers"]) == 55
    _, left_out = match(read(tmp_path, "\n".join(["accession,cobb", *(f"123,{n % 50}" for n in range(5000))])), STUDIES)
    assert {row.reason for row in left_out} == {
        "Lines 2, 3, 4, 5 and 4996 more give different readings of the same film."
    }


def test_either_table_of_an_earlier_run_gives_each_curve_and_resamples_patients(tmp_path, monkeypatch):
    monkeypatch.setattr("subprocess.Popen", pytest.fail)
    visits = [(f"TEST-{n}", f"{year}0301", n - 2) for n in range(6) for year in range(2018, 2024)]
    written = tables(tmp_path, [visit(day, TILTS, PatientID=patient) for patient, day, _ in visits])
    rows = [f"{patient},{day},{32 - error},{28}" for patient, day, error in visits]
    content = "\n".join(["Patient ID,Date,Thoracic Cobb,Lumbar Cobb", *rows])
    found, other = (compared(tmp_path, content, path, "--out", tmp_path) for path in written.paths)
    assert found == other and (found["pairs"], found["patients"], found["bias"]) == (36, 6, 0.5)
    curves = found["measurements"]
    assert (curves["main-thoracic-cobb"]["bias"], curves["lumbar-cobb"]["bias"]) == (0.5, -1)
    # The 36 films, taken as independent, would give half this width.
    assert np.ptp(found["bias_interval"]) == pytest.approx(2 * 1.96 * np.std(range(6)) / 6**0.5, rel=0.1)
    assert "Thoracolumbar or lumbar curve" in (tmp_path / "agreement.html").read_text("utf-8")


def test_the_icc_of_shrout_and_fleiss_own_example():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert icc(np.ones((1, 6)), np.array(ratings, float)) == pytest.approx(0.29, abs=0.005)


def test_figures_of_known_differences():
    readers = np.array([8.0, 12, 20, 26, 44, 50])
    pairs = np.c_[readers + np.array([3, -1, 6, -2, 5, 1]), readers]
    found, deviation = agreement(pairs, "abcdef"), 10.4**0.5
    assert (found.mae.value, found.bias.value, found.within_5.value) == pytest.approx((3, 2, 5 / 6))
    assert (found.bias.high, found.upper_limit.value) == pytest.approx(
        (2 + 2.5706 * deviation / 6**0.5, 2 + 1.96 * deviation), abs=0.001
    )
    assert found.mae.low < 3 < found.mae.high
    brace = at_threshold(pairs, "abcdef", 25)
    assert (brace.agreement.value, brace.sensitivity.value, brace.specificity.value) == pytest.approx([2 / 3] * 3)
    assert share(np.ones(30, bool), "abcdefghij" * 3).low == pytest.approx(0.7225, abs=0.0001)


def test_one_call_gives_json_and_a_page_that_stands_alone(tmp_path):
    write(tmp_path / "films" / "a", dx(AccessionNumber="A1", StationName="<b>ROOM"))
    write(tmp_path / "films" / "b", dx(np.zeros((300, 100), np.uint8), AccessionNumber="A2"))
    (readings := tmp_path / "readings.csv").write_text("accession,cobb 1,cobb 2,T1 tilt\nA1,20,24,1\nA2,30\n<i>,9")
    arguments = "agreement", "--readings", readings, tmp_path / "films", "--json", "--out", tmp_path / "out"
    asked, result = call(*arguments), call(*arguments, "--numbered", "readers")
    assert (asked.exit_code, asked.stdout) == (2, "") and "--numbered curves" in asked.stderr
    line = json.loads(result.stdout)
    assert result.exit_code == 0 and (line["cases"], line["pairs"], line["refusals"]) == (2, 1, 0.5)
    assert line["mae"] == line["bias"] == pytest.approx(line["values"][0]["model"] - 22) and 5 < line["mae"] < 15
    assert line["readers"]["cobb 1 less cobb 2"]["bias"] == -4 and line["measurements"]["t1-tilt"]["pairs"] == 1
    assert line["groups"]["age"]["10 to 17"]["cases"] == 2 and line["left_out"][0]["line"] == 4
    page = (tmp_path / "out" / "agreement.html").read_text()
    assert page.count('src="') == page.count('src="data:image/jpeg') == 1 and "<circle" in page
    assert "&lt;b&gt;ROOM" in page and "<b>" not in page and "<i>" not in page


def test_the_largest_angle_is_taken_from_the_regions_that_the_readers_measured():
    curves = [(40.0, "proximal thoracic", False), (30.0, "thoracic", False), (12.0, "thoracic", False)]
    film = FilmValues("", ("frontal",), of_curves(curves) | {COBB: 40.0})
    assert (film.largest_among([THORACIC, LUMBAR]), film.largest_among([])) == (30, 40)
    assert [film.value(name) for name in ("second-cobb", "third-cobb", LUMBAR)] == [30, 12, NO_CURVE]
