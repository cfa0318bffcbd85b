"""Reviewed films as a folder that `scolionode train` reads. It holds no name, ID, UID or date."""

import hmac
import json
import os
import secrets
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from scolio.errors import UnreadableError
from scolio.image.reading import read
from scolio.landmarks.spine import C7_TO_L5
from scolio.measurements.film import FilmReport
from scolionode.config.schema import Config
from scolionode.review.case import Case
from scolionode.review.refetch import in_frame, kept_copy
from scolionode.store import Job, Spool
from scolionode.store.worklist import Worklist
from scolionode.transport.peers import PeerError


class _LeftOut(Exception):
    """The message says why, to follow a number of films."""


def export(config: Config, spool: Spool, folder: Path, *, fetch: bool) -> tuple[int, Counter[str]]:
    """Adds to an earlier export. Returns how many films the folder holds, and why others were left out."""
    index = folder / "labels.json"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    labels = json.loads(index.read_bytes()) if index.exists() else {}
    key, left_out = _key(spool), Counter[str]()
    for study in Worklist(spool).reviewed():
        if not (case := Case.of(spool, study)):
            continue
        for film, job in zip(case.report.films, case.jobs, strict=True):
            if not job or not job.image_digest:
                continue
            name = f"{_alias(key, study.id, film.uid, job.image_digest)}.png"
            labels.pop(name, None)
            try:
                if study.withdrawn or not film.reviewed:
                    (folder / name).unlink(missing_ok=True)
                    continue
                entry = labels_of(film)
                if not (folder / name).exists():
                    _save_picture(config, spool, job, film, folder / name, fetch)
                labels[name] = {"case": _alias(key, study.patient_id or study.study_uid), **entry}
            except _LeftOut as why:
                (folder / name).unlink(missing_ok=True)
                left_out[str(why)] += 1
    draft = index.with_suffix(".part")
    draft.write_text(json.dumps(dict(sorted(labels.items()))))
    draft.replace(index)
    return len(labels), left_out


def labels_of(film: FilmReport) -> dict[str, Any]:
    """In the pixels of the upright film, which is the picture that is saved."""
    if not film.vertebrae or not film.frame:
        raise _LeftOut("without landmarks (rejected, refused, or measured with two lines)")
    landmarks = film.landmarks()
    levels = landmarks.spine.levels
    has_s1 = "s1-left" in landmarks.points
    if not any(C7_TO_L5[n : n + len(levels)] == levels for n in range(len(C7_TO_L5))) or (
        has_s1 and "L5" not in levels
    ):
        raise _LeftOut("with another count of vertebrae than the model learns")
    entry = {"view": film.view, "levels": levels, "corners": landmarks.spine.corners.round(2).tolist()}
    if has_s1:
        entry["s1_upper"] = np.round([landmarks.points["s1-left"], landmarks.points["s1-right"]], 2).tolist()
    if film.view == "lateral":
        entry["front"] = film.front
    elif film.frame.right_side:
        entry["heart"] = "right" if film.frame.right_side == "left" else "left"
    return entry


def _save_picture(config: Config, spool: Spool, job: Job, film: FilmReport, path: Path, fetch: bool) -> None:
    assert film.frame
    if not job.has_film and not fetch:
        raise _LeftOut("already deleted from the spool (--fetch asks the PACS for them)")
    source = config.source(job.source, job.address)
    try:
        file = spool.files.film(kept_copy(config, spool, job).id)
        radiograph = read(file, trust_orientation=not source or source.trust_orientation)
    except (PeerError, UnreadableError) as error:
        raise _LeftOut(f"not to be had: {error}") from None
    if not (upright := in_frame(radiograph, film.frame)):
        raise _LeftOut("changed since their review")
    draft = path.with_suffix(".part")
    Image.fromarray((upright.pixels * 65535).astype(np.uint16)).save(draft, "PNG", compress_level=1)
    draft.replace(path)


def _key(spool: Spool) -> bytes:
    """It stays in the spool, so that a patient keeps one alias and nobody with the folder alone can test an ID."""
    path = spool.folder / "export-key"
    if not path.exists():
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(secrets.token_bytes(32))
    return path.read_bytes()


def _alias(key: bytes, *parts: object) -> str:
    return hmac.new(key, repr(parts).encode(), "sha256").hexdigest()[:16]
