import json

import numpy as np
import pytest

from tests.data.labelled import fails, succeeds

HEAD = "patient,date,cobb,vwi"
ROWS = [
    f"TEST-{n},{day},{cobb},{vwi}"
    for n, (first, last, vwi) in enumerate([(20, 25.5, 2), (31, 33, 3.5), (18, 17, 5), (25, 29, 3), (40, 41, 4)])
    for day, cobb in (("2024-01-01", first), ("2024-07-01", last))
]
CLEAN = "\n".join([HEAD, *ROWS])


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
    assert analysed(tmp_path, text) == analysed(tmp_path, CLEAN)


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
        (CLEAN.replace("2024-07-01", "01/07/2024").encode(), "line 3: write the date as"),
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
