"""Which films share a study, when it is reported, and what happens to its results when a film leaves it."""

import time
from contextlib import closing

import pytest

from scolionode.config.schema import Gathering
from scolionode.dicom.verdict import Verdict
from scolionode.store import Alert, Spool
from tests.service.parts import add_film, add_results, measure_next, report_next

WHOLE = Gathering(quiet_seconds=20, longest_seconds=60)
FILM = {"sop_instance_uid": "1.2.3", "study_uid": "1.2"}


@pytest.fixture
def wait(monkeypatch):
    """Stops the clock, and lets seconds pass."""
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return lambda seconds: now.__setitem__(0, now[0] + seconds)


def measured(spool, **header):
    job = add_film(spool, WHOLE, **{"study_uid": "1.2", "patient_id": "TEST-1"} | header)
    measure_next(spool)
    return job


def reported_jobs(spool):
    study = report_next(spool, gathering=WHOLE)
    return study and list(spool.revision(study.id).jobs)


def test_a_study_is_reported_once_it_is_quiet_even_after_a_restart_and_a_late_film_supersedes_it(spool, wait):
    measured(spool), wait(15), measured(spool), wait(15)
    assert (spool.job(1).state, reported_jobs(spool), spool.unreported()) == ("refused", None, 1)
    wait(5)
    with closing(Spool(spool.folder)) as restarted:
        restarted.recover()
        assert [reported_jobs(restarted), reported_jobs(restarted)] == [[1, 2], None]
    spool.delivered(spool.next_delivery("PACS"), 0)
    measured(spool), wait(20)
    assert reported_jobs(spool) == [1, 2, 3]
    first, second = (spool.revision(1, number).deliveries for number in (1, 2))
    assert [[each.state for each in sent] for sent in (first, second)] == [["delivered"], ["pending"] * 3]


def test_a_study_that_is_never_quiet_is_reported_after_the_longest_time(spool, wait):
    for _ in range(4):
        measured(spool), wait(16)
    add_film(spool, WHOLE, study_uid="1.2", patient_id="TEST-1")
    assert reported_jobs(spool) == [1, 2, 3, 4]
    measure_next(spool)
    assert reported_jobs(spool) is None
    wait(20)
    assert reported_jobs(spool) == [1, 2, 3, 4, 5]


def test_a_report_waits_for_a_film_that_came_in_time(spool, wait):
    measured(spool), add_film(spool, WHOLE, study_uid="1.2", patient_id="TEST-1"), wait(3600)
    assert reported_jobs(spool) is None
    measure_next(spool)
    assert reported_jobs(spool) == [1, 2]


def test_a_clock_that_is_set_back_strands_no_study(spool, wait):
    measured(spool), wait(-400 * 86400)
    assert reported_jobs(spool) == [1]


@pytest.mark.parametrize(
    "other",
    [{"patient_id": "TEST-2"}, {"issuer": "B"}, {"patient_name": "TEST^B"}, {"birth_date": "20100101"}, {"site": "b"}],
    ids=str,
)
def test_two_patients_never_share_a_report(spool, wait, other):
    measured(spool), measured(spool, **other), measured(spool), wait(20)
    assert sorted([reported_jobs(spool), reported_jobs(spool)]) == [[1, 3], [2]]


def test_a_corrected_name_keeps_the_study_and_its_revisions(spool, wait):
    for name in ("TEST^TYPO", "TEST^RIGHT"):
        for uid in ("1", "2"):
            measured(spool, sop_instance_uid=uid, patient_name=name)
        wait(20)
        study = report_next(spool)
    assert (study.id, study.revision, study.patient_name) == (1, 2, "TEST^RIGHT")
    assert (report_next(spool), spool.alerts(), spool.revision(1).jobs) == (None, [], (3, 4))


def test_a_film_that_goes_to_another_patient_leaves_the_rest_to_be_reported_again(spool, wait):
    measured(spool), measured(spool, **FILM), wait(20), report_next(spool)
    on_its_way = spool.next_delivery("PACS")
    measured(spool, **FILM, patient_id="TEST-2")
    assert (spool.next_delivery("PACS"), spool.alerts()) == (None, [])
    spool.delivered(on_its_way, 0), wait(20)
    assert spool.alerts() == [Alert(1, 2)]
    assert sorted([reported_jobs(spool), reported_jobs(spool)]) == [[1], [3]]
    assert (spool.moved("1.2.3", "TEST-1"), spool.moved("1.2.3", "TEST-2")) == (True, False)


def test_another_site_or_a_skipped_copy_of_the_same_patient_takes_nothing_away(spool):
    job = add_results(spool, **FILM)
    add_film(spool, **FILM, site="south", patient_id="TEST-2")
    add_film(spool, verdict=Verdict("skipped", "lateral"), **FILM)
    assert (spool.job(job).replaced_by, len(spool.job(job).deliveries)) == (None, 3)


def test_fetched_films_and_their_results_wait_behind_new_ones_and_then_revise_todays(spool, wait):
    today = spool.job(add_results(spool, kinds=[])).study
    spool.expect("1.2", then=today)
    fetched, new = add_film(spool, **FILM), add_film(spool)
    assert [measure_next(spool).id, measure_next(spool).id] == [new.id, fetched.id]
    assert [report_next(spool).id, report_next(spool).id] == [new.study, fetched.study]
    newer, order = add_results(spool), []
    while delivery := spool.next_delivery("PACS"):
        order.append(delivery.job), spool.delivered(delivery, 0)
    assert order[::3] == [new.id, newer, fetched.id]
    wait(5)
    assert report_next(spool).id == today
