"""Cobb lines that a person moved in OHIF and saved as an SR. They become a draft, which a reviewer still signs."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from pydantic import ValidationError
from pydicom import Dataset

from scolio.arrays import Floats
from scolio.errors import UnreadableError
from scolio.followup.identity import under_one_id
from scolio.image.header import read_header
from scolio.image.own_results import is_own_result
from scolio.image.patient import patient_of
from scolio.image.values import items, numbers, text
from scolio.landmarks.spine import Spine
from scolio.measurements.film import Frame
from scolio.report.assembly import ReportSettings
from scolionode.review.case import Case
from scolionode.review.marks import Marks
from scolionode.store import drafts, reading, worklist
from scolionode.store.store import Store

_MOST_STUDIES = 100
"""Of one Study Instance UID, which a faulty device may give to many patients."""
_SAME_PIXELS = 0.25
"""A point that is this near its old place has not been moved."""


def claim(store: Store, path: Path) -> bool:
    """Whether the SR has Cobb lines on films that the node has reported. Those that were moved become drafts."""
    try:
        report = read_header(path)
    except UnreadableError:
        return False
    tools, study_uid = cobb_tools(report), text(report, "StudyInstanceUID")
    if is_own_result(report) or not tools or not study_uid:
        return False
    linked = worklist.linked(store, "", study_uid, _MOST_STUDIES)
    found = (reading.snapshot(store, study.id) for study in linked if under_one_id(study.patient, patient_of(report)))
    cases = [Case(seen, ReportSettings()) for seen in found if seen and seen.standing]
    drafted = [_draft(store, case, tools, text(report, "SOPInstanceUID")) for case in cases]
    return any(drafted)


def _draft(store: Store, case: Case, tools: dict[str, list[Floats]], origin: str) -> bool:
    films = {each.key: each for each in case.films if each.editable and each.key in tools}
    ours, moved = list(_lines_sent(store, case)), {}
    for uid, film in films.items():
        if theirs := [tool for tool in tools[uid] if all(np.abs(tool - each).max() > _SAME_PIXELS for each in ours)]:
            with suppress(ValidationError):  # More curves than a spine has.
                moved[uid] = marks_with(film.marks, film.frame, theirs)
    if moved:
        draft = case.draft_of(moved)
        drafts.offer(store, case.study.id, origin, draft.based_on, draft.model_dump_json())
    return bool(films)


def _lines_sent(store: Store, case: Case) -> Iterator[Floats]:
    """A viewer saves the lines that nobody touched too, and it may have shown any revision."""
    for report in (revision.report for revision in reading.history(store, case.study.id)):
        drawn = [each for film in report.films for each in film.measurements]
        drawn += [each.basis for each in report.measurements if each.basis]
        yield from (np.array(each.lines) for each in drawn if len(each.lines) == 2)


def cobb_tools(report: Dataset) -> dict[str, list[Floats]]:
    """For each film's SOP Instance UID, the (2, 2, 2) lines of its Cobb tools, in stored pixels."""
    tools: dict[str, list[Floats]] = {}
    for group in _descendants(report):
        if not any(text(item, "TextValue").endswith(":CobbAngle") for item in items(group, "ContentSequence")):
            continue
        for item in _descendants(group):
            points = np.array(numbers(item, "GraphicData"))
            images = [each for child in _descendants(item) for each in items(child, "ReferencedSOPSequence")]
            if text(item, "ValueType") == "SCOORD" and len(points) == 8 and images:
                # An SR puts (0, 0) at the first pixel's corner.
                tools.setdefault(text(images[0], "ReferencedSOPInstanceUID"), []).append(points.reshape(2, 2, 2) - 0.5)
    return tools


def marks_with(marks: Marks, frame: Frame, tools: list[Floats]) -> Marks:
    """The film's marks, with the nearest endplate laid along each line."""
    pairs = [sorted(frame.upright(tool), key=lambda line: line[:, 1].mean()) for tool in tools]
    if not marks.vertebrae:
        return marks.changed(lines=np.round(pairs[-1], 3).tolist())
    plates = np.array(marks.vertebrae).reshape(-1, 2, 2, 2)
    pitch = Spine(tuple(marks.levels), np.array(marks.vertebrae)).pitch
    if marks.view == "lateral":
        return _lateral_marks_with(marks, plates, pairs, pitch)
    curves = list(marks.curves or ())
    for pair in pairs:
        upper, lower = (
            _nearest(plates[:, side], pair[side], [curve[side] for curve in marks.curves or ()], pitch)
            for side in (0, 1)
        )
        plates[upper, 0], plates[lower, 1] = _along(plates[upper, 0], pair[0]), _along(plates[lower, 1], pair[1])
        curves = [each for each in curves if each[1] <= upper or each[0] >= lower] + [(upper, lower)]
    return marks.changed(vertebrae=plates.reshape(-1, 4, 2).tolist(), curves=sorted(curves))


def _lateral_marks_with(marks: Marks, plates: Floats, pairs: list[list[Floats]], pitch: float) -> Marks:
    """A kyphosis ends on a lower endplate, and the lordosis on S1."""
    sacrum = np.array(marks.s1 or []).reshape(-1, 2, 2)
    uppers, lowers = plates[:, 0], np.concatenate([plates[:, 1], sacrum])
    for pair in pairs:
        for candidates, line in zip((uppers, lowers), pair, strict=True):
            nearest = _nearest(candidates, line, [], pitch)
            candidates[nearest] = _along(candidates[nearest], line)
    vertebrae = np.concatenate([uppers, lowers[: len(uppers)]], axis=1).tolist()
    return marks.changed(vertebrae=vertebrae, s1=marks.s1 and lowers[-1].tolist())


def _descendants(item: Dataset) -> Iterator[Dataset]:
    for child in items(item, "ContentSequence"):
        yield child
        yield from _descendants(child)


def _nearest(plates: Floats, line: Floats, ends: list[int], pitch: float) -> int:
    """A long line may pass over several endplates, so an end vertebra stays one while the line is near it."""
    middles, along = plates.mean(axis=1), line[1] - line[0]
    share = np.clip((middles - line[0]) @ along / max(float(along @ along), 1e-9), 0, 1)
    distance = np.linalg.norm(middles - line[0] - share[:, None] * along, axis=1)
    distance[ends] -= 0.25 * pitch
    return int(distance.argmin())


def _along(plate: Floats, line: Floats) -> Floats:
    """The endplate at its own width, moved onto the line."""
    left, right = line[np.argsort(line[:, 0])]
    along = (right - left) / max(float(np.linalg.norm(right - left)), 1e-9)
    middle = left + ((plate.mean(axis=0) - left) @ along) * along
    moved: Floats = middle + np.outer([-0.5, 0.5], along * np.linalg.norm(plate[1] - plate[0]))
    return plate if np.abs(moved - plate).max() < _SAME_PIXELS else moved.round(3)
