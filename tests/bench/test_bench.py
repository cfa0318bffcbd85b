"""That the benchmark runs and adds up. How fast anything is, is not tested."""

import re

import pytest
from click.testing import CliRunner

from scolionode.bench.summary import summary
from scolionode.bench.timing import Figures
from scolionode.bench.whole_study import StudyFigures
from scolionode.cli import main
from tests.needs import program


def rows(markdown):
    return {cells[0]: cells[1:] for line in markdown.splitlines() if (cells := re.findall(r"\| (.*?) (?=\|)", line))}


def number(cell):
    return float(cell.split()[0].replace(",", ""))


def test_a_short_run_gives_every_stage_and_ratio_and_leaves_nothing(tmp_path):
    program("dcmdump")
    result = CliRunner().invoke(main, ["bench", "--repeats", "1", "--runtime", "cpu", "--disk", str(tmp_path)])
    assert result.exit_code == 0, result.output
    found = rows(result.stdout)
    assert all(number(found[stage][0]) > 0 for stage in ("Receive", "Decode", "Network", "Result objects", "Send"))
    ratios = [cells for cells in found.values() if cells[-1] in ("yes", "no")]
    assert any(title.startswith("Four films") for title in found) and "behind 56 fetched" in result.stdout
    assert len(ratios) == 8 and "needs" not in result.stdout
    for this, other, ratio, *_ in ratios:
        assert float(ratio) == pytest.approx(number(this) / number(other), rel=0.11, abs=0.01)
    assert number(found["Peak memory, all processes, one sender"][0]) > 100 and not any(tmp_path.iterdir())


def test_a_missed_target_and_a_missing_tool_are_said():
    names = ["receive", "sync", "decode", "network", "curves", "results", "send", "bare"]
    times = dict.fromkeys(names, 0.1) | {"all": 0.7, "round trip": 0.3}
    memory = dict.fromkeys(["one film", "backlog", "long backlog", "large film"], 701 * 10**6)
    figures = Figures(1, 1, times, 1, {5: 0.2, 50: 0.2}, 100, memory, 500, 0.93)
    found = rows(summary(figures, StudyFigures(0.5, 0.4, 4), (0.29, 0.1), on_gpu=True))
    behind = found["A new film behind 500 fetched ones, over its usual round trip"]
    assert behind == ["930 ms", "300 ms", "3.10", "3 or less", "no"]
    assert found["Network, PyTorch eager over TensorRT"][2:] == ["2.90", "3 or more", "no"]
    assert found["Receive, over DCMTK's storescp"][2] == "needs DCMTK"
    assert "not met" in found["Peak memory, all processes, one sender"][0]
