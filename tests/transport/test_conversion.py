"""Real results for archives that lack the 3D class or UTF-8, and what their refusals mean."""

import math
from functools import cache

import pytest
from pydicom import Dataset
from pydicom.uid import (
    Comprehensive3DSRStorage,
    ComprehensiveSRStorage,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
)

from scolio.report.study import Author
from scolionode.config.peers import Destination
from scolionode.dicom.private_block import read_study
from scolionode.outputs.objects.origin import reference_to
from scolionode.outputs.results import build_rejection_note
from scolionode.transport.association import storing
from scolionode.transport.outgoing import SENT_CLASSES
from scolionode.transport.peers import Answer
from tests.nodes import destination
from tests.outputs.cases import case
from tests.transport.archives import choosy_archive, errors_of

WITHOUT_3D = [each for each in SENT_CLASSES if each != Comprehensive3DSRStorage]


@cache
def results(name="TEST^Müller"):
    """A second revision, and the note that withdraws the first."""
    study = case(PatientName=name, SpecificCharacterSet="ISO_IR 192")
    first = study.results("sr")["sr"]
    note = build_rejection_note(first, [reference_to(first)]).dataset
    return study.results("sr", "gsps", predecessor=first, verdict="approved", author=Author("person", "Tést")) | {
        "note": note
    }


@pytest.fixture
def send(tmp_path):
    def to(archive, result, **keys):
        result.save_as(tmp_path / "result", enforce_file_format=True)
        with storing("SCOLIO", Destination(**destination(archive.port, **keys)), SENT_CLASSES) as peer:
            return peer.store(tmp_path / "result")

    return to


def classes_in(instance):
    return {each.value for each in instance.iterall() if each.keyword.endswith("SOPClassUID")}


def test_an_archive_that_takes_both_classes_gets_the_3d_one(send):
    with choosy_archive(SENT_CLASSES) as archive:
        assert send(archive, results()["sr"]) == Answer()
    assert archive.received == [results()["sr"]]


@pytest.mark.parametrize("syntax", [ExplicitVRLittleEndian, ImplicitVRLittleEndian])
def test_without_the_3d_class_the_report_and_all_references_are_comprehensive_sr(send, syntax, tmp_path):
    with choosy_archive(WITHOUT_3D, syntaxes=[syntax]) as archive:
        assert [send(archive, results()[kind]) for kind in ("sr", "note", "gsps")] == [Answer()] * 3
    report, note, state = archive.received
    assert (report.SOPClassUID, errors_of(report, tmp_path), state) == (ComprehensiveSRStorage, [], results()["gsps"])
    assert classes_in(report) & classes_in(note) & set(SENT_CLASSES) == {ComprehensiveSRStorage}
    assert read_study(report) == read_study(results()["sr"])


@pytest.mark.parametrize(("kind", "status"), [("sr", 0x0122), ("note", 0xA773)])
def test_an_archive_that_refuses_the_3d_class_only_when_it_comes(send, kind, status):
    with choosy_archive(SENT_CLASSES, lambda each: status * (Comprehensive3DSRStorage in classes_in(each))) as archive:
        assert send(archive, results()[kind]) == Answer()
    assert len(archive.received) == 2


def test_a_class_that_is_not_taken_at_all(send):
    with choosy_archive([ComprehensiveSRStorage]) as archive:
        assert send(archive, results()["note"]).unsupported


@pytest.mark.parametrize(
    ("setting", "term", "name", "written"),
    [
        ("Latin-1", "ISO_IR 100", "TEST^Müller", "TEST^Müller"),
        ("iso_ir 144", "ISO_IR 144", "TEST^Иванов", "TEST^Иванов"),
        ("ascii", None, "TEST^Shiken=試験^患者", "TEST^Shiken"),
        ("\\ISO 2022 IR 87", ["", "ISO 2022 IR 87"], "TEST^Shiken=試験^患者", "TEST^Shiken=試験^患者"),
        ("ISO 2022 IR 149", ["", "ISO 2022 IR 149"], "TEST^Siheom=시험^환자", "TEST^Siheom=시험^환자"),
        ("GB18030", "GB18030", "TEST^Ceshi=测试^患者", "TEST^Ceshi=测试^患者"),
    ],
)
def test_a_destinations_character_set(send, tmp_path, setting, term, name, written):
    with choosy_archive(SENT_CLASSES) as archive:
        assert [send(archive, results(name)[kind], character_set=setting) for kind in ("sr", "gsps")] == [Answer()] * 2
    for received in archive.received:
        assert (received.get("SpecificCharacterSet"), received.PatientName) == (term, written)
        texts = " ".join(str(each.value) for each in received.iterall() if each.VR in ("UT", "ST"))
        assert ("°" if term in ("ISO_IR 100", "GB18030") else " deg") in texts and "?" not in texts
    assert read_study(archive.received[0]) == read_study(results(name)["sr"])
    assert errors_of(archive.received[0], tmp_path) == []


def test_a_name_that_the_character_set_lacks_is_never_garbled(send):
    with choosy_archive(SENT_CLASSES) as archive:
        answer = send(archive, results()["sr"], character_set="ascii")
    assert ("character_set" in answer.error, answer.tries, archive.received) == (True, 1, [])
    with pytest.raises(ValueError, match="use one of: ISO_IR 192"):
        Destination(**destination(104, character_set="windows"))


@pytest.mark.parametrize("status", [0xA700, 0xA76F, *range(0xA770, 0xA77A), 0xA77A])
def test_dcm4chees_refusals_last_and_come_with_its_comment(send, status):
    response = Dataset()
    response.Status, response.ErrorComment = status, "TEST-SECRET is another"
    with choosy_archive(SENT_CLASSES, lambda _: response) as archive:
        answer = send(archive, results()["gsps"])
    lasting = 0xA770 <= status <= 0xA779
    assert (answer.tries, "Resources" in answer.error) == (1 if lasting else math.inf, not lasting)
    assert (answer.peer_words, "SECRET" in answer.error) == (response.ErrorComment, False)


def test_a_note_that_dcm4chee_has_already_is_delivered(send):
    with choosy_archive(SENT_CLASSES, lambda _: 0xA770) as archive:
        assert send(archive, results()["note"]) == Answer()
