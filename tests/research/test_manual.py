"""The commands and the sheets of docs/research.md, as they stand there."""

import json
import re
import shlex
from pathlib import Path

import pytest

from scolio.synthetic.phantom import draw_phantom
from tests.cli.calls import call, write
from tests.films import dx, phantom
from tests.research.cohorts import rows
from tests.service.drawn import film

PAGE = (Path(__file__).parents[2] / "docs" / "research.md").read_text("utf-8")


def blocks(kind):
    return re.findall(rf"```{kind}\n(.*?)```", PAGE, re.DOTALL)


def run(block):
    results = [call(*shlex.split(line)[1:]) for line in block.splitlines()]
    assert [result.exit_code for result in results] == [0] * len(results), results[-1].output
    return results


def test_from_a_folder_of_films_to_the_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in range(1, 5):
        for day, size in (("20230301", 0.8 + number / 20), ("20240301", 0.8 + number / 7)):
            pixels = draw_phantom(phantom().spine.angles.mean(axis=1) * size, seed=number, rows=900).pixels
            write(tmp_path / "films" / f"{number}-{day}", dx(pixels, PatientID=f"TEST-{number}", StudyDate=day))
    for name, content in zip(("clinic.csv", "readings.csv"), blocks("csv"), strict=True):
        Path(name).write_text(content)

    _, progression, agreement, again = run(blocks("sh")[0])
    visits, shared = rows(Path("visits.csv")), rows(Path("shared.csv"))
    changes = [
        float(last["followed_cobb"]) - float(first["followed_cobb"])
        for first, last in zip(visits[::2], visits[1::2], strict=True)
    ]
    assert changes == pytest.approx([3, 6, 9, 12], abs=2.5) and visits[-1]["verdict"] == "progression"
    assert "4 patients were followed for 12.0 months" in progression.stdout and "Risser grade" in progression.stdout
    assert "Main thoracic curve of 2 of 2 cases" in agreement.stdout and "finished 8 of the 8" in again.stderr
    assert all("<circle" in Path(f"analysis/{name}.html").read_text("utf-8") for name in ("longitudinal", "agreement"))
    assert sorted(row["max_cobb"] for row in shared) == sorted(row["max_cobb"] for row in visits)
    assert "TEST" not in Path("shared.csv").read_text("utf-8") and Path("study.key").exists()
    described = PAGE[PAGE.index("| Columns of") :].partition("\n\n")[0].splitlines()[2:]
    assert {name for line in described for name in re.findall(r"`(\w+)`", line.split("|")[1])} <= set(visits[0])


def test_from_a_node(make_rig, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (rig := make_rig(tmp_path)).send(film(24))
    Path("node.yaml").write_text(json.dumps({"spool": str(rig.config.spool)}))
    run(blocks("sh")[1])
    assert [round(float(row["max_cobb"])) for row in rows(Path("node-visits.csv"))] == [24]
