import json
from pathlib import PurePosixPath

import numpy as np
import openpyxl
import pytest

from scolio.image.patient import Filing
from scolionode.research.agreement.matching import match
from scolionode.research.agreement.readings import COBB, read_readings
from scolionode.research.agreement.statistics import agreement, at_threshold, icc, share
from scolionode.research.batch.inputs import Input
from scolionode.research.batch.survey import Entry
from scolionode.research.spreadsheets import TableError
from tests.cli.calls import call, write
from tests.films import dx

CLEAN = "file,cobb\na/IM1,25.5\nfilm.png,40\n"


def entry(name, study="", accession=""):
    return Entry(Input(f"/data/films/{name}", PurePosixPath(name), True), Filing(study_uid=study), accession)


ENTRIES = [
    entry("a/IM1", "2.25.1", "00123"),
    entry("a/IM2", "2.25.1", "00123"),
    entry("b/IM1", "2.25.2", "TWICE"),
    entry("c/IM3", "2.25.3", "TWICE"),
    entry("film.png"),
]


def matched(tmp_path, content, **options):
    (path := tmp_path / "readings").write_bytes(content.encode() if isinstance(content, str) else content)
    cases, left_out = match(read_readings(path, **options).rows, ENTRIES)
    found = {" ".join(str(film.input.name) for film in case.films): [*case.values[COBB].values()] for case in cases}
    return found, [(row.line, row.kind) for row in left_out]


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


def test_two_curves_are_not_taken_for_two_readers(tmp_path):
    content = "Bild,Thoracic Cobb,Lumbar Cobb\nfilm.png,40,20"
    with pytest.raises(TableError, match="--key"):
        matched(tmp_path, content)
    with pytest.raises(TableError, match="may not be readings of one angle"):
        matched(tmp_path, content, key="bild")
    assert matched(tmp_path, content, key="bild", cobb=["thoracic cobb"])[0] == {"film.png": [40]}


def test_the_icc_of_shrout_and_fleiss_own_example():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert icc(np.ones((1, 6)), np.array(ratings, float)) == pytest.approx(0.29, abs=0.005)


def test_figures_of_known_differences():
    readers = np.array([8.0, 12, 20, 26, 44, 50])
    pairs = np.c_[readers + np.array([3, -1, 6, -2, 5, 1]), readers]
    found, deviation = agreement(pairs), 10.4**0.5
    assert (found.mae.value, found.bias.value, found.within_5.value) == pytest.approx((3, 2, 5 / 6))
    assert (found.bias.high, found.upper_limit.value) == pytest.approx(
        (2 + 2.5706 * deviation / 6**0.5, 2 + 1.96 * deviation), abs=0.001
    )
    assert found.mae.low < 3 < found.mae.high
    brace = at_threshold(pairs, 25)
    assert (brace.agreement.value, brace.sensitivity.value, brace.specificity.value) == pytest.approx([2 / 3] * 3)
    assert share(np.ones(10, bool)).low == pytest.approx(0.7225, abs=0.0001)


def test_one_call_gives_json_and_a_page_that_stands_alone(tmp_path):
    write(tmp_path / "films" / "a", dx(AccessionNumber="A1", StationName="<b>ROOM"))
    write(tmp_path / "films" / "b", dx(np.zeros((300, 100), np.uint8), AccessionNumber="A2"))
    (readings := tmp_path / "readings.csv").write_text("accession,cobb 1,cobb 2,T1 tilt\nA1,20,24,1\nA2,30\n<i>,9")
    result = call("agreement", "--readings", readings, tmp_path / "films", "--json", "--out", tmp_path / "out")
    line = json.loads(result.stdout)
    assert result.exit_code == 0 and (line["cases"], line["pairs"], line["refusals"]) == (2, 1, 0.5)
    assert line["mae"] == line["bias"] == pytest.approx(line["values"][0]["model"] - 22) and 5 < line["mae"] < 15
    assert line["readers"]["cobb 1 less cobb 2"]["bias"] == -4 and line["measurements"]["t1-tilt"]["pairs"] == 1
    assert line["groups"]["age"]["10 to 17"]["cases"] == 2 and line["left_out"][0]["line"] == 4
    page = (tmp_path / "out" / "agreement.html").read_text()
    assert page.count('src="') == page.count('src="data:image/jpeg') == 1 and "<circle" in page
    assert "&lt;b&gt;ROOM" in page and "<b>" not in page and "<i>" not in page
