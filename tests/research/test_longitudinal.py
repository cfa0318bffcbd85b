import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from scolio.measurements.anatomy import FilmWarning, Instrumented
from tests.cli.calls import call
from tests.followup.visits import TILTS, visit
from tests.research.cohorts import tables

HEAD = "patient,date,cobb,vwi"
ROWS = [
    f"TEST-{n},{day},{cobb},{vwi}"
    for n, (first, last, vwi) in enumerate([(20, 25.5, 2), (31, 33, 3.5), (18, 17, 5), (25, 29, 3), (40, 41, 4)])
    for day, cobb in (("2024-01-01", first), ("2024-07-01", last))
]
CLEAN = "\n".join([HEAD, *ROWS])


def succeeds(*arguments):
    result = call(*arguments)
    assert result.exit_code == 0, result.output
    return result


def fails(*arguments):
    result = call(*arguments)
    assert result.exit_code == 1, result.output
    return result.stderr.splitlines()[-1]


@pytest.fixture(autouse=True)
def page_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def figures(result):
    """Less the lists, and rounded, since the order of a sum changes its last digits."""
    numbers = {name: value for name, value in result.items() if not isinstance(value, list)}
    return json.loads(json.dumps(numbers), parse_float=lambda number: round(float(number), 9))


def analysed(tmp_path, text, encoding="utf-8"):
    (tmp_path / "visits.csv").write_bytes(text.encode(encoding))
    return json.loads(succeeds("longitudinal", tmp_path / "visits.csv", "--json").stdout)


def test_a_known_correlation(tmp_path):
    """The paper's own: r = -0.1925 in 138 patients."""
    rng = np.random.default_rng(0)
    draws = rng.normal(size=(138, 3))
    vwi, cobb, noise = np.linalg.qr(draws - draws.mean(axis=0))[0].T
    change = 30 * (-0.1925 * vwi + (1 - 0.1925**2) ** 0.5 * noise) + 2
    rows = ["TEST-ONCE,2024-01-01,20,3"]
    for n, (wedging, angle, by) in enumerate(zip(4 + 8 * vwi, 30 + 40 * cobb, change, strict=True)):
        rows += [f"{n},2024-01-01,{angle},{wedging}", f"{n},2024-05-01,99,9", f"{n},2024-12-31,{angle + by},1"]
    result = analysed(tmp_path, "\n".join([HEAD, *rng.permutation(rows)]))
    assert (result["patients"], result["left_out"], result["change"]) == pytest.approx((138, 1, 2))
    assert result["months"] == pytest.approx(12, abs=0.02)
    low, high = np.tanh(np.arctanh(-0.1925) + np.array([-1.96, 1.96]) / 135**0.5)
    expected = {"patients": 138, "r": -0.1925, "p": 0.0237, "low": low, "high": high}
    assert result["correlations"]["vwi"] == pytest.approx(expected, abs=1e-4)
    assert result["correlations"]["cobb"]["r"] == pytest.approx(0, abs=1e-9)
    assert "0.024" in succeeds("longitudinal", tmp_path / "visits.csv").stdout


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n,,,\r\n",
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "\n" + CLEAN.replace(HEAD, "Patient, Date, Cobb , VWI,notes").replace("25.5", "25.5°"),
        CLEAN.replace("2024-01-01", "20240101").replace("2024-07-01", "2024-07-01 10:30:00"),
        CLEAN.replace("2024-01-01", "2024/1/1").replace("2024-07-01", "2024.7.1"),
        CLEAN.replace("-1,", "\xa01,", 1).replace("-1,", " 1,", 1).replace("TEST-2", "test-2\u200b", 1),
        "Visits, 2024\n\n" + CLEAN.replace("cobb", "Cobb (°)"),
        CLEAN + "\n" + ROWS[0] + "\nTEST-0,2025-01-01,,",
    ],
)
def test_files_as_spreadsheets_save_them(tmp_path, text):
    assert figures(analysed(tmp_path, text)) == figures(analysed(tmp_path, CLEAN))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_encodings_that_excel_saves(tmp_path, encoding):
    assert analysed(tmp_path, CLEAN.replace("25.5", "25.5°"), encoding) == analysed(tmp_path, CLEAN)


def test_a_missing_or_constant_value_costs_only_its_own_row(tmp_path):
    text = "\n".join([HEAD + ",risser", *(row + ",2" for row in ROWS)]).replace(",20,2,", ",20,,")
    correlations = analysed(tmp_path, text)["correlations"]
    assert (correlations["vwi"]["patients"], correlations["cobb"]["patients"], correlations["risser"]) == (4, 5, None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "column named patient"),
        (CLEAN.replace("vwi", "wedge").encode(), "column named vwi"),
        (CLEAN.replace("2024-07-01", "01/07/2024").encode(), "line 3: the date 01/07/2024 is ambiguous"),
        (CLEAN.replace("25.5", "25,5").encode(), "line 3: it has more cells"),
        (CLEAN.replace("25.5", "large").encode(), "line 3: its cobb is not a number"),
        (CLEAN.replace("25.5", "-25").encode(), "not between 0 and 180"),
        ((CLEAN + "\nTEST-0,2024-01-01,12,2").encode(), "line 12: this patient has other values"),
        ("\n".join([HEAD, *ROWS[:6]]).encode(), "3 patients"),
        (CLEAN.replace("2024-07-01", "2024-31-07").encode(), "line 3: there is no such date"),
        (CLEAN.replace("TEST-1", '"TEST-1', 1).encode(), "line 4: a quotation mark"),
    ],
)
def test_faults_are_named(tmp_path, content, cause):
    (tmp_path / "visits.csv").write_bytes(content)
    assert cause in fails("longitudinal", tmp_path / "visits.csv")


def test_the_change_a_year_and_the_adjusted_effect_are_those_of_a_whole_regression(tmp_path):
    rng = np.random.default_rng(1)
    cobb, age, days = rng.uniform(15, 45, 40), rng.uniform(10, 16, 40), rng.integers(90, 700, 40)
    vwi = cobb / 10 + rng.normal(0, 0.3, 40)
    change = 0.3 * cobb - 0.5 * age + rng.normal(0, 1, 40)
    rows = [f"{n},2024-01-01,{cobb[n]},{vwi[n]},{age[n]}" for n in range(40)]
    rows += [f"{n},{np.datetime64('2024-01-01') + days[n]},{cobb[n] + change[n]},," for n in range(40)]
    result = analysed(tmp_path, "\n".join([f"{HEAD},Age (years)", *rows]))
    design = np.c_[vwi, cobb, age, np.ones(40)]
    for suffix, outcome in (("", change), ("_a_year", change * 365.25 / days)):
        slopes, (squares,), *_ = np.linalg.lstsq(design, outcome)
        margin = 2.0281 * (squares / 36 * np.linalg.inv(design.T @ design)[0, 0]) ** 0.5
        effect = result[f"adjusted{suffix}"]
        assert (effect["slope"], effect["high"]) == pytest.approx((slopes[0], slopes[0] + margin), abs=1e-3)
        assert result[f"change{suffix}"] == pytest.approx(outcome.mean()) and effect["adjusted_for"] == ["cobb", "age"]
    assert result["correlations"]["vwi"]["p"] < 0.001 < 0.05 < result["adjusted"]["p"]


def test_a_typed_sheet_can_name_curves_and_treatments(tmp_path):
    more = ["TEST-0,2024-07-01,60,1,lumbar,", "TEST-1,2025-01-01,9,1,thoracic,fusion", "TEST-2,2025-01-01,30,1,lumbar,"]
    result = analysed(
        tmp_path, "\n".join([f"{HEAD},curve,treatment", *(f"{row},thoracic,none" for row in ROWS), *more])
    )
    assert figures(result) == figures(analysed(tmp_path, CLEAN))
    assert [each["reason_code"] for each in result["left_out_visits"]] == ["treated", "another-curve"]


@pytest.fixture(scope="module")
def cohort():
    """Each thoracic curve grows by 2n degrees. One patient is then operated on, and one's lumbar curve outgrows it."""
    studies = []
    for n in range(5):
        later = np.r_[TILTS[:14], 14, 20, 10] if n == 0 else TILTS * (1 + n / 16)
        studies += [visit("20230301", PatientID=f"00{n}1"), visit("20240301", later, PatientID=f"00{n}1")]
    rods = {"facts": {"instrumented": Instrumented("T3", "L4")}, "warnings": [FilmWarning("metal", "Metal.")]}
    studies += [visit("20250301", TILTS / 2, PatientID="0041", **rods), visit("20230301", PatientID="<b>BRACED")]
    return [*studies, visit("20240301", TILTS / 2, posture="in-brace", PatientID="<b>BRACED")]


def test_every_table_of_ours_gives_one_untreated_curve_of_each_patient(tmp_path, cohort):
    plain, aliased = tables(tmp_path / "plain", cohort), tables(tmp_path / "aliased", cohort, b"k" * 32)
    first_release = list(csv.reader(plain.paths[0].read_text("utf-8-sig").splitlines()))
    with (old := tmp_path / "old.csv").open("w", newline="") as file:
        csv.writer(file).writerows(line[: first_release[0].index("model_version") + 1] for line in first_release)
    for path in (*plain.paths, *aliased.paths, old):
        result = json.loads(succeeds("longitudinal", path, "--json").stdout)
        assert sorted(each["change"] for each in result["values"]) == pytest.approx([0, 2, 4, 6, 8])
        assert sorted(each["reason_code"] for each in result["left_out_visits"]) == ["brace", "surgery"]
        assert ([each["reason_code"] for each in result["left_out_patients"]], result["progressed"]) == (["brace"], 2)


def test_a_sheet_adds_columns_and_the_page_plots_them(tmp_path, cohort):
    rows = [f"{n}1;2023-03-05;{4 - n};{'yes' if n > 2 else 'no'}" for n in range(5)]
    lines = ["Patient ID;Date;Risser sign;Menarche", *rows, "41;2024-03-01;5;yes", "99;2023-03-01;1;no"]
    (sheet := tmp_path / "clinic.csv").write_text("\n".join(lines))
    result = succeeds("longitudinal", tables(tmp_path, cohort).paths[1], "--sheet", sheet, "--json", "--out", "out")
    correlations = json.loads(result.stdout)["correlations"]
    assert correlations["risser"]["r"] == pytest.approx(-1) and correlations["menarche is yes"]["r"] > 0.8
    assert "line 8 is not used" in result.stderr and "The visit of 0041 (2025-03-01) is left out" in result.stderr
    page = (tmp_path / "out" / "longitudinal.html").read_text("utf-8")
    assert "Risser grade, r = -1.00" in page and "<circle" in page and "&lt;b&gt;BRACED" in page and "<b>" not in page
    sheet.write_text("patient,risser\n41,1\n41,2")
    assert "clinic.csv: line 3: another row" in fails("longitudinal", tmp_path / "visits.csv", "--sheet", sheet)


def test_it_needs_no_training_extra():
    code = (
        "import sys, scolionode.cli.commands.longitudinal, scolionode.research.longitudinal.result; print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"scoliotrain", "matplotlib", "torch"} & {*loaded}


def test_our_table_after_a_spreadsheet_has_dressed_it(tmp_path):
    studies = [
        visit(day, TILTS * (1 + n * by), PatientID=f"T{n}")
        for n in range(4)
        for day, by in (("20200301", 0), ("20240301", 0.1))
    ]
    head, body = tables(tmp_path, studies, b"k" * 32).paths[1].read_text("utf-8-sig").split("\n", 1)
    dressed = "\n".join([head.replace("_", " ").title(), body.replace(",1461,", ',"1,461",'), "Total,5844"])
    assert analysed(tmp_path, dressed) == analysed(tmp_path, f"{head}\n{body}")
    assert analysed(tmp_path, dressed)["months"] == pytest.approx(48)
