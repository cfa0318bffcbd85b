"""Four validators on every kind of result. statement.md explains each warning that is let pass here."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.needs import program, require
from tests.outputs.cases import COMPARISON, STRAIGHT, UNTIDY, WARNINGS, case

PIXELMED = Path("/usr/share/java/pixelmed.jar")
SOURCES = {
    "tidy": {},
    "untidy": UNTIDY
    | {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Tést^Phantöm", "negative": True, "narrow": True},
}
EXPLAINED = (
    r"Unrecognized defined term = <99SCOLIONODE>",
    r'\(0041,1001,"SCOLIONODE"\)> - Unrecognized tag',
    r"ContributingEquipmentSequence.*DeviceUID.* - Attribute is not present in standard DICOM IOD",
    r"StudyID.* - Missing attribute or value that would be needed to build DICOMDIR",
    r"The VR checker does not support this Specific Character Set: ISO_IR 192",
    r'^Warning: .*(,99SCOLIONODE,|"Measurement Group"\)/TEXT \(121106,DCM,"Comment"\)).*: Content Item not in template',
)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    for source, attributes in SOURCES.items():
        film = case(**attributes)
        first = film.results("sr")["sr"]
        doubted = film.having(warnings=WARNINGS, conditions=("supine", "traction"))
        outcomes = {
            "measured": doubted.results(comparison=COMPARISON, revision=2, predecessor=first, station="SCOLIO"),
            "straight": case(STRAIGHT, **attributes).results(),
            "refused": film.refused().results(),
        }
        for outcome, objects in outcomes.items():
            for kind, dataset in objects.items():
                dataset.save_as(folder / f"{source}-{outcome}-{kind}")
    return folder


def run(name, *arguments):
    return subprocess.run([program(name), *arguments], capture_output=True, text=True, errors="replace", check=True)


def complaints(text):
    lines = [line for line in text.splitlines() if re.match(r"Error|Warning|Abort|[EWF]: (?!Test)", line)]
    return [line for line in lines if not any(re.search(pattern, line) for pattern in EXPLAINED)]


def test_dciodvfy(results):
    said = {path.name: complaints(run("dciodvfy", "-new", path).stderr) for path in results.iterdir()}
    assert len(said) == 16
    assert said == {name: [] for name in said}


def test_dsrdump(results):
    dumps = [run("dsrdump", path) for path in results.glob("*-sr")]
    assert [(complaints(dump.stderr), "Impression" in dump.stdout) for dump in dumps] == [([], True)] * 6


def test_dcmpschk(results):
    said = [run("dcmpschk", path).stderr for path in results.glob("*-gsps")]
    assert [(complaints(text), "Test passed" in text) for text in said] == [([], True)] * 4


def test_pixelmed(results):
    require(PIXELMED.exists(), "the package pixelmed-apps")
    limits = [f"-Djdk.xml.xpath{name}Limit=0" for name in ("ExprOp", "ExprGrp", "TotalOp")]
    driver = Path(__file__).with_name("Validate.java")
    said = run("java", "-XX:TieredStopAtLevel=1", *limits, "-cp", PIXELMED, driver, *results.glob("*-sr")).stdout
    assert complaints(said) == []
    assert said.count("Found Root Template TID_1500") == said.count("IOD validation complete") == 6


def test_a_japanese_name_is_valid_though_dcmpschk_reads_it_as_latin_1(tmp_path):
    for kind, dataset in case(**UNTIDY).results().items():
        dataset.save_as(tmp_path / kind)
        assert complaints(run("dciodvfy", "-new", tmp_path / kind).stderr) == []
    said = subprocess.run([program("dcmpschk"), tmp_path / "gsps"], capture_output=True, text=True).stderr
    assert set(re.findall(r"Affected attribute: (\w+)", said)) <= {"PatientName"}
