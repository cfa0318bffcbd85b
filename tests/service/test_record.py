"""Reports follow from the facts, and a signed report stays true. Each test runs on both databases."""

from copy import deepcopy
from itertools import permutations
from unittest.mock import patch

import pytest
from pydicom.uid import generate_uid

from scolionode.engine.worker import Worker
from scolionode.store import jobs, reading, sending, worklist
from scolionode.store.errors import Conflict
from tests.nodes import destination
from tests.service.drawn import DrawnModel, film
from tests.service.rig import Pacs, listed

ORDER = ("TEST-0001", "TEST-A1")


def visits():
    return film(24, StudyDate="20230101", AccessionNumber="THEN"), film(36)


def progression(report):
    return bool(report.comparison and report.comparison.possible_progression)


def angle(report):
    return round(report.films[report.main_film].max_cobb)


def causes(rig):
    return [alert.cause for alert in reading.alerts(rig.store)]


def test_visits_are_compared_by_default_in_whichever_order_they_come(make_rig, tmp_path):
    films, reports = [*visits(), film(20, StudyDate="20220101")], []
    films.append(film(view="lateral", StudyInstanceUID=films[1].StudyInstanceUID))
    for number, order in enumerate(list(permutations(films))[::11]):
        rig = make_rig(tmp_path / str(number))
        for each in order:
            rig.send(each)
        ((_, shown),) = rig.pacs.reports(films[1])
        reports.append(shown.to_dict() | {"revision": 0})
    assert progression(shown) and all(each == reports[0] for each in reports)


@pytest.mark.parametrize("change", ["reject", "correct", "move"])
def test_a_later_report_follows_its_earlier_visit(rig, change):
    then, now = visits()
    rig.send(then), rig.send(now)
    opened = rig.case(now)
    assert progression(opened.report)
    {
        "reject": lambda: rig.reject(then),
        "correct": lambda: rig.approve(then, 35),
        "move": lambda: rig.send(then, PatientID="TEST-2"),
    }[change]()
    ((_, shown),) = rig.pacs.reports(now)
    assert (shown.revision, progression(shown)) == (2, False)
    with pytest.raises(Conflict):
        rig.sign(opened, opened.approval(rig.draft(opened), "reviewer"))


def test_a_signed_report_stays_when_its_earlier_visit_is_withdrawn_and_its_study_goes_to_the_top(rig):
    then, now = visits()
    rig.send(then), rig.send(now), rig.send(film(70, PatientID="TEST-OTHER"))
    signed = rig.approve(now)
    rig.reject(then)
    assert rig.pacs.reports(now) == [("TEST-0001", signed)]
    first = worklist.waiting(rig.store, 1)[0]
    assert (first.id, first.outdated, causes(rig)) == (rig.study(now).id, True, ["withdrawn-fact"])
    assert "earlier visit" in first.reason and not progression(rig.case(now).proposed)
    assert not progression(rig.approve(now)) and causes(rig) == [] and not rig.study(now).outdated


def test_approving_an_earlier_visit_as_it_is_reopens_nothing(rig):
    then, now = visits()
    rig.send(then), rig.send(now), rig.approve(now), rig.approve(then)
    assert (worklist.waiting(rig.store, 9), causes(rig)) == ([], [])
    assert rig.send(film(view="lateral", StudyInstanceUID=now.StudyInstanceUID)).outdated and causes(rig) == []


def test_a_signed_study_that_returns_to_its_facts_leaves_the_worklist(rig):
    then, now = visits()
    rig.send(then), rig.send(now), rig.approve(now)
    rig.send(then, PatientID="TEST-2")
    assert rig.study(now).review == "open"
    rig.send(then, PatientID="TEST-0001")
    assert rig.study(now).review == "approved" and "withdrawn-fact" not in causes(rig)


@pytest.mark.parametrize("view", ["lateral", "chest"])
def test_a_late_film_leaves_the_signed_report_with_its_grade_and_comment(rig, view):
    rig.send(frontal := film(14, study="A"))
    signed = rig.approve(frontal, 24, risser=3, comment="Seen.")
    study = rig.send(film(view=view, study="A"))
    assert rig.pacs.reports() == [("TEST-0001", signed)] and rig.ris.statuses[ORDER] == ["P", "C"]
    assert (study.review, study.reason, causes(rig)) == ("open", "A film has come since it was signed", [])
    again = rig.approve(frontal)
    assert (len(again.films), angle(again), again.review.risser, again.review.comment) == (2, 24, 3, "Seen.")


def test_a_rejection_outlives_a_late_film_until_a_person_takes_it_back(rig):
    rig.send(frontal := film(24, study="A")), rig.reject(frontal, "Blurred")
    rig.send(film(view="lateral", study="A"))
    assert rig.case(frontal).films[0].rejection == "Blurred"
    signed = rig.approve(frontal)
    assert signed.main_film is None and "withdrawn: Blurred" in signed.impression and "24°" not in signed.impression
    assert angle(rig.approve(frontal, 30)) == 30


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"WindowCenter": 1000},
        {"PatientName": "MARRIED^PHANTOM"},
        {"PatientBirthDate": "20100202"},
        {"PatientName": "OTHER^CHILD", "PatientSex": "M"},
        {"IssuerOfPatientID": "TEST"},
    ],
    ids=str,
)
def test_a_resend_under_the_same_id_keeps_the_study_and_its_signature(rig, change):
    frontal, lateral = film(14, study="A", PatientSex="F"), film(view="lateral", study="A", PatientSex="F")
    rig.send(frontal), rig.send(lateral)
    signed, sent, runs = rig.approve(frontal, 24), len(rig.pacs.received), DrawnModel.runs
    for each in (frontal, lateral):
        study = rig.send(each, **change)
        assert (study.id, study.review, study.revision) == (1, "corrected", signed.revision)
    assert (len(rig.pacs.received), DrawnModel.runs) == (sent, runs)
    assert study.patient.name == str(frontal.PatientName)


def test_an_unsigned_report_takes_a_corrected_name_and_no_other_window(rig):
    rig.send(frontal := film(study="A")), rig.send(film(view="lateral", study="A"))
    assert rig.send(frontal, WindowCenter=900).revision == 2 and "came before" in rig.job(frontal).note
    assert rig.send(frontal, PatientName="MARRIED^PHANTOM").revision == 3
    assert {str(each.PatientName) for each in rig.pacs.held.values()} == {"MARRIED^PHANTOM"}


@pytest.mark.parametrize("change", [{"PatientID": "TEST-2"}, {"IssuerOfPatientID": "SOUTH"}], ids=str)
def test_a_film_under_another_patient_is_withdrawn_at_once_and_keeps_its_review(rig, change):
    rig.send(frontal := film(14, IssuerOfPatientID="NORTH"))
    rig.approve(frontal, 24, risser=2, comment="Seen.")
    study = rig.send(frontal, **change)
    ((patient, shown),) = rig.pacs.reports()
    assert (patient, shown.review, angle(shown), shown.risser, shown.comment) == (
        frontal.PatientID,
        None,
        24,
        2,
        "Seen.",
    )
    assert (study.review, shown.revision, causes(rig)) == ("open", 3, ["misfiled"])
    assert reading.study(rig.store, 1).withdrawn and rig.approve(frontal).review.verdict == "corrected"
    assert any(each[0] == "OBX" and each[11] == "W" for message in rig.ris.received for each in message)
    assert "PatientID" not in change or rig.ris.numbers[ORDER] == {}


def test_the_rest_of_a_study_is_reported_again_and_the_ris_never_goes_back_to_preliminary(rig):
    frontal, lateral = film(study="A"), film(view="lateral", study="A")
    rig.send(frontal), rig.send(lateral), rig.approve(frontal)
    rig.send(lateral, PatientID="TEST-2")
    assert sorted((patient, len(report.films), report.review) for patient, report in rig.pacs.reports()) == [
        ("TEST-0001", 1, None),
        ("TEST-2", 1, None),
    ]
    assert rig.ris.numbers[ORDER] == {}
    rig.approve(frontal)
    assert rig.ris.statuses[ORDER] == ["P", "P", "F", "C", "C"] and rig.ris.numbers[ORDER]


def test_a_film_that_returns_to_its_first_patient_ends_with_that_patients_results(rig):
    first = rig.send(frontal := film())
    rig.send(frontal, PatientID="TEST-2")
    assert rig.send(frontal, PatientID="TEST-0001").id == first.id
    assert [(patient, report.revision) for patient, report in rig.pacs.reports()] == [("TEST-0001", 3)]
    assert [alert.study for alert in reading.alerts(rig.store)] == [first.id + 1]


def test_other_pixels_replace_a_film_and_its_marks_return_with_its_own(rig):
    rig.send(first := film(14)), rig.approve(first, 24)
    same_uids = {key: first.get(key) for key in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")}
    assert rig.send(film(14, noise=1, **same_uids)).outdated and causes(rig) == ["withdrawn-fact"]
    assert angle(rig.case(first).proposed) == 14
    assert (rig.send(first).review, causes(rig)) == ("corrected", [])


def test_a_damaged_copy_takes_nothing_from_a_film(rig):
    rig.send(frontal := film(24))
    damaged = deepcopy(frontal)
    assert rig.send(damaged, PixelData=frontal.PixelData[:1000]).revision == 1
    assert rig.job(damaged).state == "failed" and angle(rig.case(frontal).proposed) == 24


def test_a_skipped_copy_takes_a_film_away_only_under_another_patient(rig):
    rig.send(frontal := film())
    rig.send(frontal, BodyPartExamined="KNEE")
    assert len(rig.pacs.reports()) == 1
    rig.send(frontal, PatientID="TEST-2")
    assert (rig.pacs.reports(), causes(rig)) == ([], ["misfiled"])


def test_two_pictures_under_one_uid_in_two_series_are_two_films(rig):
    (
        rig.send(frontal := film(study="A")),
        rig.send(film(view="lateral", study="A", SOPInstanceUID=frontal.SOPInstanceUID)),
    )
    signed = rig.approve(frontal, 30)
    assert ([each.view for each in signed.films], angle(signed)) == (["frontal", "lateral"], 30)


def test_an_issuer_on_one_film_or_one_visit_splits_nothing(rig):
    then, now = visits()
    rig.send(then), rig.send(now)
    rig.send(film(view="lateral", StudyInstanceUID=now.StudyInstanceUID, IssuerOfPatientID="TEST"))
    ((_, shown),) = rig.pacs.reports(now)
    assert len(shown.films) == 2 and progression(shown)


def test_strangers_under_one_id_are_neither_compared_nor_listed_together(rig):
    for id_, born in (("ANON", "19000101"), ("TEST-SHARED", None)):
        then, now = visits()
        rig.send(then, PatientID=id_, PatientName="TEST^ONE", PatientBirthDate=born)
        study = rig.send(now, PatientID=id_, PatientName="TEST^TWO", PatientBirthDate=born)
        comparison = rig.report(now).comparison
        assert worklist.visits(rig.store, study, 9) == [study]
        assert comparison is None if id_ == "ANON" else comparison.reason_code == "another-person"


def test_a_study_uid_that_is_used_again_makes_two_visits(rig):
    then, now = visits()
    now.StudyInstanceUID = then.StudyInstanceUID
    assert rig.send(then).id != rig.send(now).id and progression(rig.report(now)) and len(rig.pacs.reports()) == 2


def test_every_accession_number_of_a_study_keeps_working(rig):
    study = rig.send(film(study="A", AccessionNumber="FIRST"))
    rig.send(film(view="lateral", study="A", AccessionNumber="SECOND"))
    for accession in ("first", "SECOND"):
        found = worklist.linked(rig.store, accession, "", 9), worklist.search(rig.store, accession, 9)
        assert [[each.id for each in studies] for studies in found] == [[study.id]] * 2
    assert list(rig.ris.statuses) == [("TEST-0001", "FIRST")]


def test_numbers_under_an_accession_number_that_no_longer_leads_are_withdrawn(rig):
    (
        rig.send(film(view="lateral", study="A", AccessionNumber="SECOND")),
        rig.send(film(study="A", AccessionNumber="FIRST")),
    )
    assert {order[1]: bool(numbers) for order, numbers in rig.ris.numbers.items()} == {"SECOND": False, "FIRST": True}


def test_sites_stay_apart_and_keep_their_patients_when_their_routes_change(make_rig, tmp_path, either_store):
    peers, to = {"PACS": Pacs(), "south": Pacs()}, [destination(1), destination(2, name="south")]
    sources = [{"ae_title": "PACS", "send_to": "PACS"}, {"ae_title": "SOUTH", "send_to": "south"}]
    to[0]["name"] = "PACS"
    rig, (then, now) = make_rig(tmp_path, peers, sources=sources, destinations=to, **either_store), visits()
    rig.send(then), rig.send(now, source=1)
    assert rig.report(now).comparison is None and len(rig.pacs.reports()) == 1
    rig.peers["extra"] = Pacs()
    rig.restart(
        sources=[{"ae_title": "PACS", "send_to": ["PACS", "extra"]}, sources[1]],
        destinations=[*to, destination(3, name="extra")],
    )
    rig.send(now)
    assert progression(rig.report(now)) and not progression(peers["south"].reports()[0][1])


def test_a_study_that_follow_up_fetched_is_sent_once_it_is_routed_or_signed(rig):
    routed, signed = film(), film(PatientID="TEST-2")
    for each in (routed, signed):
        with rig.store.leases.expect("earlier", each.StudyInstanceUID):
            assert rig.send(each).review is None
    assert rig.pacs.received == []
    assert rig.send(routed).review == "open"
    rig.approve(signed)
    assert [(patient, report.revision) for patient, report in rig.pacs.reports()] == [("TEST-0001", 1), ("TEST-2", 2)]


@pytest.mark.parametrize("kind", ["film-again", "fetched", "earlier"])
def test_a_copy_that_the_node_fetched_never_changes_whose_a_film_is(rig, kind):
    rig.send(frontal := film()), rig.approve(frontal)
    sent, copy = len(rig.pacs.received), deepcopy(frontal)
    with rig.store.leases.expect(kind, frontal.SOPInstanceUID if kind == "film-again" else frontal.StudyInstanceUID):
        study = rig.send(copy, PatientName="MARRIED^PHANTOM", PatientID="TEST-MERGED")
    assert (study.patient.id, study.review, len(rig.pacs.received)) == ("TEST-0001", "approved", sent)
    rig.approve(frontal, comment="Again.")
    assert {(each.PatientID, str(each.PatientName)) for each in rig.pacs.received} == {("TEST-0001", "TEST^PHANTOM")}


def test_a_note_lists_only_what_its_destination_holds(make_rig, tmp_path, either_store):
    peers = {"PACS": Pacs(), "srs": Pacs(), "signed": Pacs()}
    to = [
        destination(1, name="PACS"),
        destination(2, name="srs", results=["sr", "rejection-note"]),
        destination(3, name="signed", reviewed_only=True),
    ]
    rig = make_rig(tmp_path, peers, destinations=to, **either_store)
    rig.send(frontal := film()), rig.approve(frontal)
    notes = {
        name: [len(listed(each)) for each in peer.received if "ContentSequence" in each] for name, peer in peers.items()
    }
    assert notes == {"PACS": [2], "srs": [1], "signed": []}
    assert [len(peer.held) for peer in peers.values()] == [2, 1, 2]


@pytest.mark.parametrize("fault", ["down", "refused", "cut before", "cut after"])
def test_a_result_that_is_replaced_while_it_fails_is_never_sent_later_and_never_stays(rig, fault):
    rig.pacs.faults = [fault, "down"]
    rig.receive(frontal := film()), rig.work(), rig.deliver()
    rig.pacs.faults = []
    rig.send(frontal, PatientID="TEST-2")
    assert [each.PatientID for each in rig.pacs.held.values()] == ["TEST-2"] * 2
    assert len(rig.pacs.refused_notes) == (fault == "cut before")
    backlog = sending.backlogs(rig.store)["PACS"]
    assert (backlog.rejected, backlog.notes_declined) == (0, None)


def test_an_archive_that_takes_no_notes_is_shown_once_and_raises_no_alarm(rig, caplog):
    rig.pacs.takes_notes = False
    with caplog.at_level("INFO"):
        for each in (film(), film()):
            rig.send(each), rig.approve(each)
    backlog = sending.backlogs(rig.store)["PACS"]
    assert (backlog.pending, backlog.rejected, backlog.last_error) == (0, 0, None) and backlog.notes_declined
    assert caplog.text.count("does not take rejection notes") == 1 and jobs.listed(rig.store, undelivered=True) == []


def test_hl7_deletes_each_number_that_no_longer_stands(rig):
    rig.send(frontal := film(30))
    both_curves = len(rig.ris.numbers[ORDER])
    rig.approve(frontal, 11)
    assert 0 < len(rig.ris.numbers[ORDER]) < both_curves
    rig.reject(frontal)
    assert (rig.ris.numbers[ORDER], rig.ris.statuses[ORDER]) == ({}, ["P", "C", "C"])


def test_a_new_model_or_wording_sends_nothing_and_reopens_nothing(rig, monkeypatch, tmp_path):
    then, now = visits()
    rig.send(then), rig.send(now), rig.approve(now)
    (tmp_path / "words").write_text("Other words.")
    monkeypatch.setattr(DrawnModel, "version", "newer")
    sent = len(rig.pacs.received)
    rig.restart(impression_template=tmp_path / "words"), rig.rest()
    assert rig.send(now, PatientName="MARRIED^PHANTOM").review == "approved" and len(rig.pacs.received) == sent
    assert rig.send(then).revision == 2 and rig.report(then).model_version == "newer"


def test_an_admins_rerun_measures_again_and_sends_the_same_results(rig):
    rig.send(frontal := film())
    first, runs = list(rig.pacs.received), DrawnModel.runs
    assert jobs.rerun(rig.store, 1, user="admin") == 1
    rig.rest()
    assert (rig.pacs.received, DrawnModel.runs, rig.study(frontal).revision) == (first * 2, runs + 1, 1)
    assert rig.ris.statuses[ORDER] == ["P", "P"]


def test_rerunning_an_old_copy_does_not_undo_a_corrected_side(rig):
    rig.send(frontal := film()), rig.send(frontal, PatientOrientation=["R", "F"])
    side = rig.report(frontal).films[0].curves[0].convexity
    assert jobs.rerun(rig.store, 1, user="admin") == 2
    rig.rest()
    assert (
        side == rig.pacs.reports()[0][1].films[0].curves[0].convexity != jobs.job(rig.store, 1).film.curves[0].convexity
    )


def test_a_skipped_film_that_an_admin_forces_is_measured_and_its_refusal_is_not_filed(rig):
    for each in (film(BodyPartExamined="KNEE"), film(view="chest", BodyPartExamined="KNEE")):
        assert rig.send(each) is None
        jobs.rerun(rig.store, rig.job(each).id, user="admin"), rig.rest()
    assert ([job.state for job in jobs.listed(rig.store)], len(rig.pacs.reports())) == (["refused", "measured"], 1)


@pytest.mark.parametrize("signed", [False, True])
def test_a_waiting_result_that_is_damaged_is_made_again_under_its_uid(rig, signed):
    rig.receive(frontal := film()), rig.work()
    if signed:
        rig.sign(case := rig.case(frontal), case.approval(rig.draft(case), "reviewer"))
    results = rig.job(frontal).results
    rig.store.path(results[0].file).write_bytes(b"half")
    rig.rest()
    assert set(rig.pacs.held) == {each.sop_instance_uid for each in results}


def test_no_results_are_made_while_the_disk_is_nearly_full(rig, monkeypatch, caplog):
    rig.receive(frontal := film())
    with monkeypatch.context() as full:
        full.setattr(rig.store.storage, "free_bytes", lambda: 2**20)
        rig.work(), rig.work()
    assert rig.study(frontal).revision == 0 and caplog.text.count("nearly full") == 1
    rig.rest()
    assert rig.pacs.reports()


def test_a_study_whose_results_cannot_be_made_holds_up_no_other_and_alerts_the_admin(rig, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(rig.loop._worker.stages, "render", lambda *_: 1 / 0)
        rig.send(film())
    rig.send(film(PatientID="TEST-2"))
    assert (causes(rig), len(rig.pacs.reports())) == (["no-results"], 1)
    jobs.rerun(rig.store, 1, user="admin"), rig.rest()
    assert (causes(rig), len(rig.pacs.reports())) == ([], 2)


def test_each_film_of_a_study_adds_to_the_time_that_its_results_may_take(rig):
    for _ in range(5):
        rig.receive(film(study="A"))
    with patch.object(rig.loop._worker, "allowing", wraps=rig.loop._worker.allowing) as allowing:
        rig.rest()
    allowing.assert_called_once_with(5)
    worker = Worker(rig.workers.setup, 10)
    with worker.allowing(5):
        assert worker._seconds == 50
    assert worker._seconds == 10


def test_text_from_a_header_stays_text(rig):
    study = rig.send(film(PatientID="100%_'; --", PatientName="TEST^%", AccessionNumber="A_1"))
    rig.send(film())
    assert worklist.search(rig.store, "%", 9) == worklist.search(rig.store, "a_1", 9) == [study]
    assert worklist.search(rig.store, "\0\ud800", 9) == worklist.linked(rig.store, "\0", generate_uid(), 9) == []
