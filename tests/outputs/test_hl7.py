"""The ORU^R01 message, read back by hl7apy, which did not build it."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

import numpy as np
import pytest
from hl7apy.consts import VALIDATION_LEVEL
from hl7apy.parser import parse_message

from scolio.image.reading import read
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.measure_film import measure_film
from scolio.report.assembly import assemble
from scolio.report.study import Author, Review
from scolio.synthetic.lateral_phantom import draw_lateral_phantom
from scolio.synthetic.phantom import draw_phantom
from scolionode.outputs.hl7 import build_message
from tests.films import dx, phantom


@cache
def films():
    """A bending film first, then the standing frontal and the lateral one."""
    frame, bent = Frame.of(read(dx())), draw_phantom(phantom().spine.angles.mean(axis=1) / 2, rows=450)
    return (
        measure_film(bent.landmarks, frame, posture="bending"),
        measure_film(phantom().landmarks, frame, posture="standing"),
        measure_film(draw_lateral_phantom(rows=450).landmarks, frame),
    )


def header(**attributes):
    return dx(np.zeros((2, 2), np.uint8), **attributes)


def reviewed(verdict):
    review = Review(verdict, datetime(2024, 3, 2, tzinfo=UTC), "wrong|levels")
    return assemble(films(), "test", revision=2, author=Author("person", "test&reader"), review=review)


def segments(message, name):
    parsed = parse_message(message.decode(), find_groups=False)
    return [each for each in parsed.children if each.name == name]


def test_the_message_is_valid_and_has_every_measurement_under_its_code():
    report, film = assemble(films(), "test"), header(IssuerOfPatientID="TEST-SITE")
    message = build_message(report, film, station="SCOLIO")
    assert parse_message(message.decode(), VALIDATION_LEVEL.STRICT).validate()
    (msh,), (pid,), (obr,), (study, *rest, impression) = (segments(message, n) for n in ("MSH", "PID", "OBR", "OBX"))
    assert (msh.msh_9.value, msh.msh_4.value, msh.msh_18.value) == ("ORU^R01^ORU_R01", "SCOLIO", "UNICODE UTF-8")
    assert (pid.pid_3.value, pid.pid_5.value, pid.pid_7.value) == ("TEST-0001^^^TEST-SITE", "TEST^PHANTOM", "20100101")
    assert (obr.obr_3.value, obr.obr_18.value, obr.obr_7.value) == ("TEST-A1", "TEST-A1", "20240301101010")
    assert study.obx_5.value == film.StudyInstanceUID
    assert [line.value for line in impression.obx_5] == report.impression.splitlines()

    numbers = [each for each in rest if each.obx_2.value == "NM"]
    bending, standing, lateral = report.films
    expected = [*standing.measurements, *lateral.measurements, *bending.measurements, *report.measurements]
    assert [(each.obx_3.ce_1.value, each.obx_3.ce_3.value, each.obx_6.ce_1.value) for each in numbers] == [
        (each.code.value, each.code.scheme, each.unit) for each in expected
    ]
    assert [float(each.obx_5.value) for each in numbers] == pytest.approx([each.value for each in expected], abs=0.006)
    assert len({(each.obx_3.value, each.obx_4.value) for each in numbers}) == len(numbers)
    assert any(
        note.nte_3.value.startswith("Frontal, standing. Right main thoracic, T") for note in segments(message, "NTE")
    )


@pytest.mark.parametrize(
    ("verdict", "corrects", "status"),
    [
        (None, False, "P"),
        (None, True, "P"),
        ("approved", False, "F"),
        ("approved", True, "C"),
        ("corrected", False, "C"),
    ],
)
def test_the_status_follows_the_review(verdict, corrects, status):
    message = build_message(reviewed(verdict) if verdict else assemble(films(), "test"), header(), corrects=corrects)
    (obr,) = segments(message, "OBR")
    assert {obr.obr_25.value, *(each.obx_11.value for each in segments(message, "OBX"))} == {status}
    assert obr.to_er7().endswith("|&test\\T\\reader" if verdict else "|RAD|P")


def test_a_rejected_or_refused_study_has_words_and_no_numbers():
    refused = assemble([FilmReport(status="refused", reason="It shows no spine.")], "test")
    for report, words in ((reviewed("rejected"), "withdrawn: wrong\\F\\levels"), (refused, "It shows no spine.")):
        _, impression = segments(build_message(report, header()), "OBX")
        assert words in impression.obx_5.value


@pytest.mark.filterwarnings("ignore:Invalid value")
@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("TEST|A&B^C~D", "TEST\\F\\A\\T\\B^C\\R\\D"),
        ("TEST\rOBX|9^X\x1c", "TEST OBX\\F\\9^X"),
        ("ТЕСТ^Müller^M^Dr^Jr", "ТЕСТ^Müller^M^Jr^Dr"),  # noqa: RUF001
        ("=試験^患者", "試験^患者"),
    ],
)
def test_a_name_stays_text(name, field):
    film = header(PatientName=name, PatientID="TEST^1\\2", SpecificCharacterSet="ISO_IR 192")
    (pid,) = segments(build_message(assemble(films()[1:2], "test"), film), "PID")
    assert (pid.pid_5.value, pid.pid_3.value, pid.pid_8.value) == (field, "TEST\\S\\1\\E\\2", "O")


def test_the_control_id_names_the_revision_and_the_patient():
    report, film = assemble(films()[1:2], "test"), header()
    other = header(StudyInstanceUID=film.StudyInstanceUID, PatientID="TEST-2")
    cases = [(report, film), (report, film), (replace(report, revision=2), film), (report, other)]
    first, again, *others = (segments(build_message(*case), "MSH")[0].msh_10.value for case in cases)
    assert first == again and len({first, *others}) == 3
