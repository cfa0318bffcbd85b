"""Which of a film's SRs stands."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from scolio.report.study import Author, Review
from scolionode.priors.reports import sent_report, standing
from tests.followup.visits import TILTS, stored_report

DAY, HOUR = "20230101", timedelta(hours=1)
SAME_FILM = {"SOPInstanceUID": "2.25.1", "StudyInstanceUID": "2.25.2"}


def sent(tilts=TILTS, **options):
    return sent_report(stored_report(DAY, tilts, **SAME_FILM | options))


def test_a_superseded_report_does_not_stand():
    first = sent(TILTS * 0.75)
    by_name = replace(sent(predecessor=first.sr), made=first.made - HOUR)
    by_time = replace(sent(), made=first.made + HOUR)
    for corrected in (by_name, by_time):
        assert standing([first, corrected]) == standing([corrected, first]) == [corrected]


def test_a_persons_verdict_outranks_a_later_automated_report():
    review = {"author": Author("person", "Test Reviewer"), "review": Review("rejected", datetime.now(UTC), "Blurred")}
    automated = sent(TILTS * 0.75)
    rejected = replace(sent(signed=review), made=automated.made - HOUR)
    assert standing([automated, rejected]) == [rejected]
    assert rejected.facts.films[0].rejection == "Blurred"


def test_a_film_that_was_later_reported_under_another_patient_is_that_patients():
    first = sent(facts={"reviewed": True})
    moved = replace(sent(PatientID="TEST-0002"), made=first.made + HOUR)
    assert standing([first, moved]) == [moved]
