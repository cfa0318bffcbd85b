"""When a study is reported. The clock is the test's."""

import time
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from scolionode.store import filing, gathering, jobs, publishing, schedule
from tests.service.drawn import film


@pytest.fixture
def wait(rig, monkeypatch):
    """Lets seconds pass with the node at work, and returns the sizes of the reports that the PACS shows."""
    clock = SimpleNamespace(now=time.time(), perf_counter=time.perf_counter)
    clock.time = lambda: clock.now
    for module in (filing, gathering, jobs, publishing, schedule):
        monkeypatch.setattr(module, "time", clock)
    rig.restart(studies={"quiet_seconds": 20, "longest_seconds": 60})

    def wait(seconds):
        clock.now += seconds
        rig.work(), rig.deliver()
        return [len(report.films) for _, report in rig.pacs.reports()]

    return wait


def test_a_study_is_reported_once_it_is_quiet_even_after_a_restart_and_a_late_film_supersedes_it(rig, wait):
    rig.receive(first := film(study="A"))
    assert wait(15) == []
    rig.receive(film(view="lateral", study="A")), rig.restart()
    assert (wait(19), wait(2)) == ([], [2])
    rig.receive(film(study="A"))
    assert (wait(19), wait(2), rig.study(first).revision) == ([2], [3], 2)


@pytest.mark.parametrize("again", [False, True], ids=["new films", "one film again and again"])
def test_a_study_that_is_never_quiet_is_reported_after_the_longest_time(rig, wait, again):
    only, seen = film(study="A"), []
    for _ in range(4):
        rig.receive(only if again else film(study="A"))
        seen.append(wait(19))
    assert seen == [[], [], [], [1 if again else 4]]


def test_a_report_waits_for_a_film_that_came_in_time_and_for_none_that_came_later(rig, wait):
    rig.receive(first := film(study="A")), wait(0)
    rig.receive(film(view="lateral", study="A"))
    lease, _ = jobs.take(rig.store, background=False)
    with lease:
        assert wait(70) == []
    rig.receive(first)
    rig.step(), rig.step(), rig.deliver()
    assert [len(report.films) for _, report in rig.pacs.reports()] == [2]
    assert jobs.waiting(rig.store)[0] == 1


def test_a_clock_that_is_set_back_strands_no_study(rig, wait):
    rig.receive(film()), wait(0)
    assert wait(-86400) == [1]


def test_fetched_films_and_their_results_wait_behind_new_ones(rig):
    old, new = film(PatientID="TEST-OLD"), film()
    with rig.store.leases.expect("fetched", old.StudyInstanceUID):
        rig.receive(old)
    rig.receive(new), rig.step()
    assert (rig.job(old).state, rig.job(new).state) == ("queued", "measured")
    rig.rest()
    assert [each.PatientID for each in rig.pacs.received] == ["TEST-0001"] * 2 + ["TEST-OLD"] * 2


@pytest.mark.parametrize("late", [False, True])
def test_results_that_are_made_ahead_serve_only_if_nothing_has_changed(rig, wait, late):
    rig.receive(film(study="A")), wait(19)
    with patch.object(rig.workers.reporter, "prepare", wraps=rig.workers.reporter.prepare) as prepare:
        rig.loop.work(), rig.loop.work()
        assert (prepare.call_count, wait(0)) == (1, [])
        if late:
            rig.receive(film(view="lateral", study="A"))
        assert (wait(21), prepare.call_count) == ([1 + late], 1 + late)
