"""Judges a fault run by what the PACS got."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import mode

from pynetdicom.dsutils import encode

from scolionode.dicom.identity import RESULT_CLASSES, SOP_CLASSES
from scolionode.dicom.private_block import read_study

FAULTS = ("lost", "doubled", "misfiled", "out of order", "reviews lost")


@dataclass(frozen=True)
class Film:
    path: Path
    uid: str
    subject: tuple
    spine: int


@dataclass(frozen=True)
class Copy:
    """A result as the PACS got it."""

    sop_class: str
    uid: str
    digest: bytes
    subject: tuple
    references: frozenset
    revision: int | None = None
    """This and the rest are an SR's."""
    angles: tuple = ()
    """Each film's UID and largest angle."""
    signed: bool = False
    reviewed: frozenset = frozenset()

    @classmethod
    def of(cls, result):
        digest, content = hashlib.sha256(encode(result, False, True)).digest(), {}
        if result.SOPClassUID == SOP_CLASSES["sr"]:
            report = read_study(result)
            content = {
                "revision": report.revision,
                "angles": tuple((film.uid, film.max_cobb) for film in report.films),
                "signed": report.review is not None,
                "reviewed": frozenset(film.uid for film in report.films if film.reviewed),
            }
        result.pop("ContentSequence", None)
        references = frozenset(each.value for each in result.iterall() if each.keyword == "ReferencedSOPInstanceUID")
        return cls(result.SOPClassUID, result.SOPInstanceUID, digest, subject_of(result), references, **content)


@dataclass(frozen=True)
class Kept:
    """What the node's record has of a study."""

    revisions: list
    """The UIDs of each one's results, oldest first."""
    proposed: set = frozenset()
    """The films of the report that waits to replace a signed one."""


def subject_of(dataset):
    return dataset.StudyInstanceUID, dataset.PatientID, str(dataset.PatientName), dataset.AccessionNumber


def judge(films, copies, kept, reviews=(), freezes=False):
    """`copies` are in the order of their arrival.

    `kept` is by Study Instance UID. `reviews` has that UID and the films' UIDs for each approval that the node
    acknowledged. A node that `freezes` may finish sending an older result, which must then be withdrawn again.
    """
    by_uid, studies, got = {film.uid: film for film in films}, defaultdict(set), defaultdict(list)
    for film in films:
        studies[film.subject].add(film.uid)
    misfiled, held = set(), set()
    for copy in copies:
        if copy.sop_class == RESULT_CLASSES["rejection-note"]:
            held -= copy.references
            misfiled |= {copy} if copy.references & by_uid.keys() else set()
            continue
        held.add(copy.uid)
        named = copy.references & by_uid.keys() | dict(copy.angles).keys()
        if named and named <= studies.get(copy.subject, set()):
            got[copy.subject].append(copy)
        else:
            misfiled.add(copy)
    # The same pixels give the same angle, so another angle has come from another film.
    angles = [(by_uid[uid].spine, angle, copy) for each in got.values() for copy in each for uid, angle in copy.angles]
    usual = {
        spine: mode(angle for other, angle, _ in angles if other == spine) for spine in {each[0] for each in angles}
    }
    assert len(set(usual.values())) == len(usual), "the spines must differ in their angles"
    misfiled |= {copy for spine, angle, copy in angles if angle != usual[spine]}

    figures = dict.fromkeys(FAULTS, 0) | {"misfiled": len(misfiled), "late, and withdrawn again": 0}
    for subject, uids in studies.items():
        record = kept.get(subject[0], Kept([set()]))
        mine, made = got[subject], record.revisions
        reports = list(dict.fromkeys(copy for copy in mine if copy.revision))
        newest = max(reports, key=lambda copy: copy.revision, default=None)
        classes = {copy.sop_class for copy in mine if copy.uid in made[-1]}
        whole = made[-1] <= held and classes >= {SOP_CLASSES["sr"], SOP_CLASSES["capture"]}
        figures["lost"] += len(uids - dict(newest.angles).keys() - record.proposed) if newest and whole else len(uids)
        numbers = [next((n for n, each in enumerate(made) if copy.uid in each), None) for copy in mine]
        needless = any(
            not later.signed and later.angles == earlier.angles and later.revision == earlier.revision + 1
            for earlier, later in pairwise(reports)
        )
        stale = {copy.uid for copy in mine} & held - made[-1]
        figures["doubled"] += bool(
            None in numbers or needless or stale or len(set(mine)) > len({copy.uid for copy in mine})
        )
        known = [number for number in numbers if number is not None]
        late = known != sorted(known)
        figures["late, and withdrawn again" if freezes and not stale else "out of order"] += late
        signed = [seen for study, seen in reviews if study == subject[0]]
        figures["reviews lost"] += sum(not (newest and seen <= newest.reviewed) for seen in signed)
    return figures | {
        "acknowledged": len(films),
        "studies": len(studies),
        "reviews": len(reviews),
        "results": len(set(copies)),
        "sent twice with the same bytes": len(copies) - len(set(copies)),
    }
