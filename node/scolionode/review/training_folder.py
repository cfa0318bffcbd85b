"""Reviewed films as a folder that `scolionode train` reads. It holds no name, ID, UID or date."""

import hmac
import json
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from scolio.errors import UnreadableError
from scolio.followup.identity import real_id
from scolio.image.reading import read
from scolio.landmarks.spine import C7_TO_L5, C7_TO_S1
from scolio.measurements.film import FilmReport
from scolionode.config.schema import Config
from scolionode.priors.fetch import kept_copy
from scolionode.review.refetch import in_frame
from scolionode.store import reading
from scolionode.store.records import Film
from scolionode.store.store import Store
from scolionode.transport.peers import PeerError


class _LeftOut(Exception):
    """The message says why, to follow a number of films."""


def export(config: Config, store: Store, folder: Path, *, fetch: bool = True) -> tuple[int, Counter[str]]:
    """Adds to an earlier export. Returns how many films the folder holds, and why others were left out."""
    index = folder / "labels.json"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    labels = json.loads(index.read_bytes()) if index.exists() else {}
    key, left_out = store.key("export"), Counter[str]()
    for film in reading.reviewed_films(store):
        name = f"{_alias(key, film.id)}.png"
        labels.pop(name, None)
        try:
            entry = labels_of(film.facts.current, film.facts.model.points)
            if not (folder / name).exists():
                _save_picture(config, store, film, folder / name, fetch)
            labels[name] = {"case": _alias(key, real_id(film.filing.patient) or film.filing.study_uid), **entry}
        except _LeftOut as why:
            (folder / name).unlink(missing_ok=True)
            left_out[str(why)] += 1
    draft = index.with_suffix(".part")
    draft.write_text(json.dumps(dict(sorted(labels.items()))))
    draft.replace(index)
    return len(labels), left_out


def labels_of(film: FilmReport, proposed: Collection[str] = ()) -> dict[str, Any]:
    """In the pixels of the upright film, which is the picture that is saved.

    A point that the model had `proposed` and the reviewer took away is not on the film. Of others, nothing is known.
    """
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
    placed = dict.fromkeys(proposed) | {name: at.round(2).tolist() for name, at in landmarks.points.items()}
    if points := {name: at for name, at in placed.items() if not name.startswith("s1-")}:
        entry["points"] = points
    if metal := film.instrumented:
        fused = C7_TO_S1[C7_TO_S1.index(metal.upper) : C7_TO_S1.index(metal.lower) + 1]
        entry["metal"] = [level for level in fused if level in levels or (level == "S1" and "L5" in levels)]
    if film.view == "lateral":
        entry["front"] = film.front
    elif film.frame.right_side:
        entry["heart"] = "right" if film.frame.right_side == "left" else "left"
    return entry


def _save_picture(config: Config, store: Store, film: Film, path: Path, fetch: bool) -> None:
    frame = film.facts.current.frame
    assert frame
    if not film.file and not fetch:
        raise _LeftOut("already deleted from the spool (without --no-fetch, the PACS is asked for them)")
    source = config.source(film.source, film.address)
    try:
        file = kept_copy(config, store, film)
        radiograph = read(file, trust_orientation=not source or source.trust_orientation)
    except (PeerError, UnreadableError) as error:
        raise _LeftOut(f"not to be had: {error}") from None
    if not (upright := in_frame(radiograph, frame)):
        raise _LeftOut("changed since their review")
    draft = path.with_suffix(".part")
    Image.fromarray((upright.pixels * 65535).astype(np.uint16)).save(draft, "PNG", compress_level=1)
    draft.replace(path)


def _alias(key: bytes, *parts: object) -> str:
    return hmac.new(key, repr(parts).encode(), "sha256").hexdigest()[:16]
