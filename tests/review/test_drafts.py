import json

import numpy as np
import pytest

from scolionode.review.draft import Draft, Work, merged
from scolionode.review.marks import Marks
from scolionode.store import drafts
from scolionode.store.errors import Conflict
from tests.review.films import measured_frontal
from tests.service.drawn import film

BASE = Marks.of(measured_frontal())


def moved(marks, *plates, by=1):
    corners = np.array(marks.vertebrae).reshape(-1, 2, 2)
    corners[list(plates)] += by
    return marks.changed(vertebrae=corners.reshape(-1, 4, 2).tolist())


def joined(mine, theirs):
    draft = Draft(based_on=1, films={"1": mine}, base=Work(films={"1": BASE}))
    return merged(draft, Work(films={"1": theirs})).films["1"]


@pytest.mark.parametrize("seed", range(5))
def test_what_i_did_not_touch_is_theirs_and_the_rest_is_mine(seed):
    mine, theirs = (set(np.random.default_rng([seed, who]).choice(36, 8).tolist()) for who in (0, 1))
    point = {"clavicle-left": (1, 2)}
    result = joined(moved(BASE, *mine).changed(posture="supine"), moved(BASE, *theirs, by=2).changed(points=point))
    assert result == moved(moved(BASE, *mine), *theirs - mine, by=2).changed(posture="supine", points=point)


def test_spines_of_different_counts_are_never_mixed():
    shorter = BASE.changed(vertebrae=BASE.vertebrae[1:], curves=[(2, 9)], right_side="right")
    assert joined(moved(BASE, 4), shorter) == moved(BASE, 4).changed(right_side="right")
    assert joined(BASE.changed(posture="supine"), shorter) == shorter.changed(posture="supine")


def test_two_comments_are_both_kept():
    result = merged(Draft(based_on=1, risser=0, comment="Mine."), Work(risser=3, comment="Theirs."))
    assert (result.risser, result.comment) == (0, "Theirs. Mine.")


def test_an_older_draft_does_not_take_back_a_rejection(rig):
    rig.send(sent := film())
    draft = rig.draft(rig.case(sent), sent, 30)
    rig.reject(sent)
    case = rig.case(sent)
    carried = case.carried_over(draft)
    assert case.preview(carried).rejected
    assert carried.films[sent.SOPInstanceUID].vertebrae == draft.films[sent.SOPInstanceUID].vertebrae


def test_a_draft_that_names_only_its_revision_keeps_the_signed_notes(rig):
    rig.send(sent := film())
    rig.approve(sent, risser=2, comment="Seen")
    report = rig.case(sent).approval(Draft(based_on=2), "reviewer").report
    assert (report.risser, report.comment) == (2, "Seen")


def test_a_draft_of_version_1_opens():
    marks = {"view": "lateral", "heads": [[1, 2], [3, 4]], "ruler": {"line": [[0, 0], [0, 9]], "millimetres": 5}}
    stored = {"version": 1, "based_on": 3, "author": "A", "films": {"1.2": marks}, "risser": 1, "comment": "Seen"}
    draft = Draft.from_stored(json.dumps(stored))
    assert draft.films["1.2"].points == {"hip-centre-1": (1, 2), "hip-centre-2": (3, 4)}
    assert (draft.risser, Draft.from_stored(draft.model_dump_json())) == (1, draft)


def test_a_draft_is_replaced_only_by_one_who_has_read_it(rig):
    study = rig.send(film())
    drafts.save(rig.store, study.id, 1, "first", replacing=None, user="reviewer")
    with pytest.raises(Conflict):
        drafts.save(rig.store, study.id, 1, "second", replacing=None, user="reviewer")
    assert drafts.of(rig.store, study.id) == {"reviewer": "first"}


@pytest.mark.parametrize(
    ("view", "angle", "changes", "expected"),
    [
        ("frontal", None, {"posture": "supine"}, ("approved", None)),
        ("frontal", 30, {}, ("corrected", pytest.approx(6, abs=0.1))),
        ("chest", None, {}, ("unmeasured", None)),
    ],
)
def test_only_moved_landmarks_count_against_the_model(rig, view, angle, changes, expected):
    rig.send(sent := film(24, view=view))
    case = rig.case(sent)
    marks = rig.draft(case, sent, angle).films.get(sent.SOPInstanceUID, case.films[0].marks)
    signing = case.approval(case.draft_of({sent.SOPInstanceUID: marks.changed(**changes)}), "reviewer")
    assert (signing.outcome, signing.correction) == expected
