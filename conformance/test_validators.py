"""Four validators on every kind of result. statement.md explains each warning that is let pass here."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from scolio.report.study import Author
from scolionode.dicom.identity import ALL_KINDS
from scolionode.outputs.results import EarlierFilm, build_rejection_note, build_results
from tests.needs import program, require
from tests.outputs.cases import COMPARISON, STRAIGHT, UNTIDY, WARNINGS, case, four_films, lateral, with_overlay
from tests.report.studies import changed
from tests.report.studies import report as derived

PIXELMED = Path("/usr/share/java/pixelmed.jar")
LATIN = UNTIDY | {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Tést^Phantöm"}
EXPLAINED = (
    r"Unrecognized defined term = <99SCOLIONODE>",
    r'\(0041,1001,"SCOLIONODE"\)> - Unrecognized tag',
    r"ContributingEquipmentSequence.*DeviceUID.* - Attribute is not present in standard DICOM IOD",
    r"StudyID.* - Missing attribute or value that would be needed to build DICOMDIR",
    r"OverlayActivationLayer.* - Attribute is not present in standard DICOM IOD",
    r"Check for template constraints not yet supported",
    r"The VR checker does not support this Specific Character Set: ISO_IR 192",
    r'^Warning: .*(,99SCOLIONODE,|"Measurement Group"\)/TEXT \(121106,DCM,"Comment"\)).*: Content Item not in template',
)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    study, untidy = four_films(), case(negative=True, narrow=True, levels=slice(6, None), **LATIN)
    with_overlay(study.source)
    first = study.built("sr")[0]
    doubted = untidy.having(warnings=WARNINGS, conditions=("supine", "traction"))
    mixed = doubted + lateral(hips=False, **LATIN) + case(**LATIN).refused()
    fused = case(STRAIGHT)
    fused = replace(fused, films=(changed(fused.film, rods=("T3", "L3")),))
    reviewed = {"verdict": "corrected", "comment": "Levels counted.", "author": Author("person", "Tést Reviewer")}
    outcomes = {
        "study": study.built(
            *ALL_KINDS, comparison=COMPARISON, predecessor=first.dataset, station="SCOLIO", **reviewed
        ),
        "untidy": mixed.built(*ALL_KINDS),
        "straight": build_results(derived(fused.film, fused.film), fused.sources, earlier=EarlierFilm(fused.film)),
        "refused": untidy.refused().built(*ALL_KINDS),
        "withdrawn": study.built(*ALL_KINDS, **reviewed | {"verdict": "rejected"}),
    }
    outcomes["note"] = [build_rejection_note(study.source, [each.reference for each in outcomes["study"]])]
    for outcome, objects in outcomes.items():
        for place, result in enumerate(objects):
            result.dataset.save_as(folder / f"{outcome}-{place}-{result.kind}")
    return folder


def run(name, *arguments):
    return subprocess.run([program(name), *arguments], capture_output=True, text=True, errors="replace", check=True)


def complaints(text):
    lines = [line for line in text.splitlines() if re.match(r"Error|Warning|Abort|[EWF]: (?!Test)", line)]
    return [line for line in lines if not any(re.search(pattern, line) for pattern in EXPLAINED)]


def test_dciodvfy(results):
    said = {path.name: complaints(run("dciodvfy", "-new", path).stderr) for path in results.iterdir()}
    assert len(said) == 22
    assert said == {name: [] for name in said}


def test_dsrdump(results):
    dumps = [run("dsrdump", path) for path in results.glob("*-sr")]
    assert [(complaints(dump.stderr), "Impression" in dump.stdout) for dump in dumps] == [([], True)] * 5
    (note,) = (run("dsrdump", path) for path in results.glob("*-rejection-note"))
    assert (complaints(note.stderr), "Rejected for Quality Reasons" in note.stdout) == ([], True)


def test_dcmpschk(results):
    said = [run("dcmpschk", path).stderr for path in results.glob("*-gsps")]
    assert [(complaints(text), "Test passed" in text) for text in said] == [([], True)] * 7


def test_pixelmed(results):
    require(PIXELMED.exists(), "the package pixelmed-apps")
    limits = [f"-Djdk.xml.xpath{name}Limit=0" for name in ("ExprOp", "ExprGrp", "TotalOp")]
    driver = Path(__file__).with_name("Validate.java")
    documents = [*results.glob("*-sr"), *results.glob("*-rejection-note")]
    said = run("java", "-XX:TieredStopAtLevel=1", *limits, "-cp", PIXELMED, driver, *documents).stdout
    assert complaints(said) == []
    assert [said.count(f"Found Root Template TID_{number}") for number in (1500, 2010)] == [5, 1]
    assert said.count("IOD validation complete") == 6


def test_a_japanese_name_is_valid_though_dcmpschk_reads_it_as_latin_1(tmp_path):
    for kind, dataset in case(**UNTIDY).results(*ALL_KINDS).items():
        dataset.save_as(tmp_path / kind)
        assert complaints(run("dciodvfy", "-new", tmp_path / kind).stderr) == []
    said = subprocess.run([program("dcmpschk"), tmp_path / "gsps"], capture_output=True, text=True).stderr
    assert set(re.findall(r"Affected attribute: (\w+)", said)) <= {"PatientName"}
