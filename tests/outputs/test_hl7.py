"""The ORU^R01 message, read back by hl7apy, which did not build it."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
import pytest
from hl7apy.consts import VALIDATION_LEVEL
from hl7apy.parser import parse_message

from scolio.image.reading import read
from scolio.measurements.anatomy import Instrumented
from scolio.measurements.film import FilmReport, Frame
from scolio.measurements.measure_film import measure_film
from scolio.report.assembly import assemble
from scolio.report.study import Author, Review
from scolio.synthetic.lateral_phantom import draw_lateral_phantom
from scolio.synthetic.phantom import draw_phantom
from scolionode.dicom.order import order_of
from scolionode.dicom.short_header import parsed, refile, short_header_of
from scolionode.outputs.hl7 import build_message, build_withdrawal
from scolionode.outputs.objects import codes
from tests.films import dx, phantom
from tests.image.encodings import item
from tests.outputs.cases import case
from tests.transport.archives import errors_of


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
    assert any(note.nte_3.value.startswith("Frontal, standing. Right thoracic, T") for note in segments(message, "NTE"))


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
        *others, impression = segments(build_message(report, header()), "OBX")
        assert {each.obx_2.value for each in others} <= {"ST", "TX"}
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


def observed(message):
    """The value and the status of each observation, by its code and its number."""
    rows = [line.split("|") for line in message.decode().split("\r") if line.startswith("OBX")]
    return {(row[3].partition("^")[0], row[4]): (row[5], row[11]) for row in rows}


def test_cautions_go_until_a_person_signs_and_their_comment_arrives():
    unsigned = replace(assemble(films()[1:2], "test"), cautions=("One doubt.", "Another."))
    signed = replace(reviewed("approved"), cautions=unsigned.cautions, comment="Leg length|differs.\nSee the pelvis.")
    assert observed(build_message(unsigned, header()))[codes.CAUTION.value, ""] == ("One doubt.~Another.", "P")
    final = observed(build_message(signed, header(), held=[unsigned]))
    assert final[codes.CAUTION.value, ""] == ('""', "D")
    assert final["48767-8", ""] == ("Leg length\\F\\differs.~See the pelvis.", "F")


def test_instrumented_levels():
    report = assemble([replace(films()[1], instrumented=Instrumented("T3", "L4"))], "test")
    assert observed(build_message(report, header()))[codes.INSTRUMENTED.value, "1"] == ("T3 to L4", "P")


def test_what_the_receiver_holds_and_a_revision_lacks_is_deleted():
    first, second, film = assemble(films(), "test"), assemble(films()[1:2], "test", revision=2), header()
    held, kept = observed(build_message(first, film)), observed(build_message(second, film))
    message = build_message(second, film, held=[first])
    assert parse_message(message.decode()).validate()
    assert observed(message) == dict.fromkeys(held, ('""', "D")) | kept
    assert set(held) - set(kept)


def test_a_withdrawal_marks_all_that_was_sent_as_wrong():
    report, film = reviewed("approved"), header()
    message = build_withdrawal([report], film)
    assert observed(message) == dict.fromkeys(observed(build_message(report, film)), ('""', "W"))
    assert (segments(message, "PID")[0].pid_3.value, segments(message, "OBR")[0].obr_25.value) == ("TEST-0001", "C")


NUMBERS = {
    "PlacerOrderNumberImagingServiceRequest": "P-1",
    "OrderPlacerIdentifierSequence": item(LocalNamespaceEntityID="HIS"),
    "FillerOrderNumberImagingServiceRequest": "F-1",
    "IssuerOfAccessionNumberSequence": item(
        LocalNamespaceEntityID="RIS", UniversalEntityID="2.25.7", UniversalEntityIDType="ISO"
    ),
}
CODE = item(CodeValue="XSPINE", CodingSchemeDesignator="99TEST", CodeMeaning="Ganzwirbelsäule")
OTHER_REQUEST = item(AccessionNumber="TEST-A2", PlacerOrderNumberImagingServiceRequest="P-2")
ORDERS = [
    NUMBERS | {"ProcedureCodeSequence": CODE},
    {"RequestAttributesSequence": item(RequestedProcedureCodeSequence=CODE, **NUMBERS)},
    {
        "RequestAttributesSequence": OTHER_REQUEST + item(AccessionNumber="TEST-A1", **NUMBERS),
        "ProcedureCodeSequence": CODE,
    },
    {
        "RequestAttributesSequence": item(AccessionNumber="TEST-A1", **NUMBERS),
        "ProcedureCodeSequence": CODE,
        "AccessionNumber": "",
    },
]


@pytest.mark.parametrize("order", ORDERS)
def test_the_order_is_named_even_after_the_film_has_expired(order):
    film = header(ReferringPhysicianName="TEST^Referrer^^Dr", SpecificCharacterSet="ISO_IR 100", **order)
    message = build_message(assemble(films()[1:2], "test"), parsed(short_header_of(film)))
    assert parse_message(message.decode(), VALIDATION_LEVEL.STRICT).validate()
    (obr,), (orc,), (pv1,) = (segments(message, name) for name in ("OBR", "ORC", "PV1"))
    assert [obr.obr_2.value, obr.obr_3.value] == [orc.orc_2.value, orc.orc_3.value] == ["P-1^HIS", "F-1"]
    assert [obr.obr_4.value, obr.obr_18.value, obr.obr_19.value] == ["XSPINE^Ganzwirbelsäule^99TEST", "TEST-A1", "RIS"]
    assert obr.obr_16.value == pv1.pv1_8.value == "^TEST^Referrer^^^Dr"


def test_the_sr_names_the_order_and_a_refiled_film_loses_its_old_one(tmp_path):
    sr = case(TimezoneOffsetFromUTC="+0100", SpecificCharacterSet="ISO_IR 100", **ORDERS[1]).results("sr")["sr"]
    assert errors_of(sr, tmp_path) == []
    (request,) = sr.ReferencedRequestSequence
    assert (request.PlacerOrderNumberImagingServiceRequest, request.AccessionNumber) == ("P-1", "TEST-A1")
    film, corrected = header(**ORDERS[1]), header(AccessionNumber="TEST-A3")
    refile(film, short_header_of(corrected))
    assert order_of(film) == order_of(corrected)


@pytest.mark.filterwarnings("ignore:The value length")
@pytest.mark.parametrize(("number", "problem"), [("TEST-A1", ""), ("", "no accession"), ("TEST-" * 4, "20 characters")])
def test_an_accession_number_goes_whole_and_a_bad_one_is_named(number, problem):
    issuer = {"IssuerOfAccessionNumberSequence": NUMBERS["IssuerOfAccessionNumberSequence"]}
    short = parsed(short_header_of(header(AccessionNumber=number, **issuer)))
    (obr,) = segments(build_message(assemble(films()[1:2], "test"), short), "OBR")
    assert (obr.obr_3.value, obr.obr_18.value) == (number and f"{number}^RIS^2.25.7^ISO", number)
    assert problem in order_of(short).problem and bool(problem) == bool(order_of(short).problem)


@pytest.mark.parametrize(
    ("given", "offset"), [("+0900", "+0900"), ("-03:30", "-0330"), ("-0000", "+0000"), ("CET", "")]
)
def test_the_films_time_zone_reaches_the_message_and_the_results(given, offset):
    study = case(TimezoneOffsetFromUTC=given)
    (obr,) = segments(build_message(study.report(), parsed(short_header_of(study.source))), "OBR")
    assert obr.obr_7.value == f"20240301101010{offset}"
    for result in study.results("sr", "gsps").values():
        assert (result.get("TimezoneOffsetFromUTC", ""), result.StudyTime) == (offset, "101010")
        for event in ("Series", "Content" if result.Modality == "SR" else "PresentationCreation"):
            made = datetime.fromisoformat(f"{result.get(f'{event}Date')}T{result.get(f'{event}Time')}{offset}")
            assert abs(made.astimezone() - datetime.now(UTC)) < timedelta(minutes=10)
