"""What the PACS and the RIS get for the films that real sites send."""

import logging

import pytest
from pydicom import dcmread
from pydicom.uid import ComprehensiveSRStorage, SecondaryCaptureImageStorage

from scolionode.store import jobs, worklist
from scolionode.transport.conversion import store_converted
from scolionode.transport.peers import Answer
from tests.nodes import destination
from tests.service.drawn import film
from tests.service.pacs import careless_pacs
from tests.service.rig import rigs

CAPTURE = {"SOPClassUID": SecondaryCaptureImageStorage, "ImageType": ["DERIVED", "SECONDARY", "SCREEN SAVE"]}
KNEE = {"BodyPartExamined": None, "StudyDescription": "Knee"}


@pytest.fixture
def rig(make_rig, tmp_path):
    return make_rig(tmp_path)


def cut_short(instance):
    instance.PixelData = instance.PixelData[:100]
    return instance


@pytest.mark.parametrize(
    ("make", "state"),
    [
        (lambda: film(view="chest", SeriesDescription="Exam Protocol", **CAPTURE, **KNEE), "skipped"),
        (lambda: film(view="chest", BodyPartExamined=None), "skipped"),
        (lambda: film(view="chest", NumberOfFrames=2, **CAPTURE, **KNEE), "skipped"),
        (lambda: film(view="chest", BodyPartExamined=None, StudyDescription="Escoliosis"), "refused"),
        (lambda: film(view="chest"), "refused"),
        (lambda: cut_short(film(BodyPartExamined=None)), "failed"),
        (lambda: film(**CAPTURE, **KNEE), "measured"),
    ],
)
def test_nothing_is_sent_unless_a_spine_is_shown_or_expected(rig, make, state):
    rig.send(instance := make())
    reported = state != "skipped"
    assert (rig.job(instance).state, bool(rig.pacs.received), bool(rig.ris.received)) == (state, reported, reported)
    assert reported or not worklist.waiting(rig.store, 9)


def test_an_admin_can_have_such_a_film_measured_anyway(rig):
    rig.send(sheet := film(view="chest", **KNEE))
    jobs.rerun(rig.store, rig.job(sheet).id)
    rig.rest()
    assert (rig.job(sheet).state, rig.pacs.received) == ("refused", [])


@pytest.mark.parametrize(("words", "own"), [("Columna total AP con corsé", {}), ("AP su įtvaru", {"brace": "įtvar*"})])
def test_a_film_in_a_brace_is_no_baseline_in_any_language(make_rig, tmp_path, words, own):
    rig = make_rig(tmp_path, selection={"words": own})
    rig.send(braced := film(20, StudyDate="20230101", SeriesDescription=words, SpecificCharacterSet="ISO_IR 192"))
    rig.send(today := film(36))
    assert (rig.report(braced).films[0].posture, rig.report(today).comparison.verdict) == ("in-brace", None)


@pytest.mark.parametrize("step", [1, -1])
def test_the_angles_are_filed_under_the_main_films_order(rig, step):
    for each in [film(study="1", AccessionNumber="FRONTAL"), film(view="lateral", study="1", AccessionNumber="SIDE")][
        ::step
    ]:
        rig.send(each)
    assert [order for (_, order), numbers in rig.ris.numbers.items() if numbers] == ["FRONTAL"]


def test_a_corrected_order_number_reaches_the_ris(rig):
    rig.send(instance := film(FillerOrderNumberImagingServiceRequest="F-1"))
    rig.send(instance, FillerOrderNumberImagingServiceRequest="F-2")
    assert [row[3] for message in rig.ris.received for row in message if row[0] == "OBR"] == ["F-1", "F-2"]


@pytest.mark.filterwarnings("ignore:The value length")
@pytest.mark.parametrize(("number", "words"), [("", "no accession number"), ("SECRET-" * 3, "has 21 characters")])
def test_a_bad_accession_number_is_shown_to_the_admin(rig, caplog, number, words):
    with caplog.at_level(logging.WARNING, "scolionode"):
        rig.send(instance := film(AccessionNumber=number))
    ours = " ".join(each.getMessage() for each in caplog.records if each.name.startswith("scolionode"))
    assert words in rig.job(instance).note and words in ours and "SECRET" not in ours
    assert list(rig.ris.numbers) == [("TEST-0001", number)]


def test_a_destinations_own_words_are_shown_and_never_logged(rig, caplog):
    rig.ris.take = lambda _: Answer("it answered AE", peer_words="No order for TEST^SECRET")
    rig.send(instance := film())
    assert [each.peer_words for each in rig.job(instance).deliveries if each.error] == ["No order for TEST^SECRET"]
    assert "it answered AE" in caplog.text and "SECRET" not in caplog.text


def test_follow_up_reads_a_report_that_the_pacs_holds_as_comprehensive_sr(tmp_path):
    def keep(converted):
        converted.save_as(tmp_path / "held")
        return Answer()

    with rigs(real=True) as make_rig:
        (old := make_rig(tmp_path / "old")).send(film(24, StudyDate="20230101"))
        next(each for each in old.pacs.received if each.Modality == "SR").save_as(tmp_path / "sr")
        store_converted(tmp_path / "sr", "ISO_IR 100", keep, takes_3d=False)
        held = dcmread(tmp_path / "held")
        assert held.SOPClassUID == ComprehensiveSRStorage
        with careless_pacs([held]) as pacs:
            searching = {"enabled": True, "retrieve": "get", "timeout_seconds": 120}
            rig = make_rig(tmp_path / "new", destinations=[destination(pacs.port)], follow_up=searching)
            rig.send(today := film(36))
        assert rig.report(today).comparison.verdict == "progression"
