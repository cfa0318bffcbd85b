import json
import re
from pathlib import Path

import pytest

from scolionode.store import audit
from tests.cli.calls import call
from tests.nodes import destination
from tests.released.files import unpacked
from tests.research.cohorts import rows
from tests.service.drawn import film
from tests.service.rig import Pacs


def exported(folder, name, *options, **store):
    """The tables of visits and of measurements."""
    (folder / "node.yaml").write_text(json.dumps({"spool": "spool"} | store))
    paths = folder / name / "visits.csv", folder / name / "measurements.csv"
    result = call("export", "--config", folder / "node.yaml", "--visits", paths[0], "--csv", paths[1], *options)
    assert result.exit_code == 0, result.output
    return map(rows, paths)


def test_the_tables_hold_the_reviewed_values_and_no_withdrawn_one(rig, tmp_path, either_store):
    then, now, wrong = film(24, StudyDate="20230101"), film(36), film(70, PatientID="TEST-0002")
    for each in (now, wrong, then, film(view="lateral", StudyInstanceUID=now.StudyInstanceUID)):
        rig.send(each)
    rig.approve(now, 42, risser=2, comment="A private remark")
    rig.reject(wrong, "A private remark")
    store = either_store | {"spool": str(rig.config.spool)}
    (first, second, rejected), measurements = exported(tmp_path, "plain", **store)
    assert [float(row["max_cobb"]) for row in (first, second)] == pytest.approx([24, 42], abs=0.1)
    assert [second[name] for name in ("review", "verdict", "risser", "visit")] == ["corrected", "progression", "2", "2"]
    assert second["kyphosis_t5_t12"] and (rejected["review"], rejected["max_cobb"]) == ("rejected", "")
    assert [row["value"] for row in measurements if row["measurement"] == "max-cobb"] == [
        first["max_cobb"],
        second["max_cobb"],
    ]

    once, again = (next(exported(tmp_path, name, "--pseudonymise", **store)) for name in "ab")
    assert once == again and sorted(row["day"] for row in once) == ["0", "0", "425"]
    for path in (tmp_path / "a").iterdir():
        assert not re.search(r"TEST|private|\d\.\d+\.\d|20\d\d-|20\d{6}", path.read_text("utf-8"))
    with rig.store.reading() as db:
        assert [line["pseudonymised"] for line in audit.entries(db, "tables-exported", 0, 9)] == [False, True, True]


def test_patients_of_two_sites_or_under_a_filler_stay_apart(make_rig, tmp_path):
    to = [destination(1) | {"name": "PACS"}, destination(2, name="south")]
    sources = [{"ae_title": "PACS", "send_to": "PACS"}, {"ae_title": "SOUTH", "send_to": "south"}]
    rig = make_rig(tmp_path, {"PACS": Pacs(), "south": Pacs()}, sources=sources, destinations=to)
    for source, day in enumerate(("20230101", "20240101")):
        rig.send(film(StudyDate=day), source), rig.send(film(StudyDate=day, PatientID="ANON"))
    visits, _ = exported(tmp_path, "plain", spool=str(rig.config.spool))
    assert [(row["person"], row["visit"]) for row in visits] == [("1", "1"), ("2", "1")] * 2
    aliased, _ = exported(tmp_path, "aliased", "--pseudonymise", spool=str(rig.config.spool))
    assert len({row["patient_id"] for row in aliased}) == 4


@pytest.mark.parametrize("release", ["820656c", "90de8c4"])
def test_what_a_release_stored(tmp_path, release):
    unpacked(Path(__file__).parents[1] / "released" / release / "spool", tmp_path)
    visits, measurements = exported(tmp_path, "tables")
    assert len({row["study_uid"] for row in visits}) == len(visits)
    angles = sorted(row["max_cobb"] for row in visits if row["max_cobb"])
    of_main = (row for row in measurements if (row["measurement"], row["main_film"]) == ("max-cobb", "1"))
    assert angles and angles == sorted(row["value"] for row in of_main)
    assert not any(row["max_cobb"] for row in visits if row["review"] == "rejected")


def test_a_wrong_call_overwrites_nothing(make_rig, tmp_path):
    (config := tmp_path / "node.yaml").write_text(json.dumps({"spool": str(make_rig(tmp_path).config.spool)}))
    assert "--visits FILE" in call("export", "--config", config).stderr
    assert "the file exists" in call("export", "--config", config, "--csv", config).stderr
    assert call("export", "--config", config, "--visits", tmp_path / "empty.csv").exit_code == 0
    assert (tmp_path / "empty.csv").read_text("utf-8-sig").startswith("patient_id,")
