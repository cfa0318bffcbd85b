"""The reports, models and configurations that commits 820656c and 90de8c4 wrote still open."""

import json
import shutil
from pathlib import Path

import pytest

from scolio.followup.facts import facts_of
from scolio.image.reading import read
from scolio.report.assembly import derive
from scolio.report.model import Model
from scolio.report.study import StudyReport
from scolionode.config.loading import load
from scolionode.dicom.private_block import read_study
from scolionode.priors.named import load_priors
from tests.films import dx
from tests.released.files import FIRST, SECOND, unpacked


@pytest.mark.parametrize("sr", [FIRST / "prior.dcm", SECOND / "signed.dcm"], ids=["820656c", "90de8c4"])
def test_a_report_serves_as_a_prior(sr):
    priors = load_priors([sr], None)
    film = dx(PatientID=priors[0].filing.patient.id)
    comparison = derive(facts_of([Model(runtime="cpu").report_film(read(film))], [film]), priors).comparison
    assert (str(comparison.prior_date), comparison.reason) == ("2023-03-01", None)
    assert round(read_study(sr).films[0].max_cobb) in {round(each.prior_cobb) for each in comparison.curves}


def holds(new, old):
    """Whether all that was stored is still there. Keys may have been added."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items() if key != "c7_in_assessment")
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_study_report_opens_whole():
    old = json.loads((SECOND / "report.json").read_text())
    for report in (StudyReport.from_dict(old), read_study(SECOND / "signed.dcm")):
        assert holds(report.to_dict(), old) and (report.risser, report.comment) == (3, "A test comment.")


def test_a_model_folder_loads_and_runs(tmp_path):
    folder = unpacked(FIRST / "model", tmp_path)
    film = Model(folder, "cpu").report_film(read(dx()))
    assert film.model_version == json.loads((folder / "manifest.json").read_text())["version"]
    assert film.status in ("measured", "refused")


@pytest.mark.parametrize("release", [FIRST, SECOND], ids=lambda path: path.name)
def test_a_configuration_loads(tmp_path, release):
    (tmp_path / "admin-password").write_text("not a real password")
    config = load(Path(shutil.copy(release / "node.yaml", tmp_path)))
    assert (config.studies.quiet_seconds, config.follow_up.measure_earlier) == (20, release is SECOND)
    assert config.destinations[0].results[:3] == ("sr", "capture", "gsps") and config.web.users[0].name == "admin"
