"""A person's unsigned work on a study, and how it joins what another has done meanwhile."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from scolionode.review.marks import Marks, Strict
from scolionode.review.points import HIP_CENTRES

_LONGEST_COMMENT = 1000
_SPINE = ("vertebrae", "lowest", "ribs", "lumbar", "curves", "instrumented", "s1", "below_s1")
"""The marks that make sense only with one count of the vertebrae."""


class Work(Strict):
    """All that a reviewer can set on a study."""

    films: dict[str, Marks] = Field(default_factory=dict)
    """By their keys."""
    risser: Annotated[int, Field(ge=0, le=5)] | None = None
    comment: str = Field(default="", max_length=_LONGEST_COMMENT)


class Draft(Work):
    """Its `films` are only those that were changed, so that it still fits a revision with more films."""

    version: Literal[2] = 2
    based_on: int = Field(ge=1, lt=2**31)
    """The revision that its author saw."""
    seen: str = Field(default="", max_length=64)
    """The digest of the facts that they were shown. Without it, they saw that revision itself."""
    base: Work = Work()
    """What they found before they changed anything."""
    author: str = ""
    stamp: str = Field(default="", max_length=64)
    """A window gives each save a new one."""
    follows: str = Field(default="", max_length=64)
    """The stamp of the stored draft that the window last knew of."""
    last_saved: Work | None = Field(default=None, exclude=True)
    """What that one held. Against another window's draft, only the changes since then count."""

    @classmethod
    def from_stored(cls, content: str) -> "Draft":
        """Of any version."""
        stored = json.loads(content)
        return cls.model_validate(_from_version_1(stored) if stored["version"] == 1 else stored)

    @property
    def blank(self) -> bool:
        return not self.films and (self.risser, self.comment) == (self.base.risser, self.base.comment)

    def may_replace(self, stored: "Draft | None") -> bool:
        """Not when another window has saved since. Its own stamp is there when the answer to a save was lost."""
        return stored is None or stored.stamp in (self.follows, self.stamp)


def merged(mine: Draft, theirs: Work) -> Work:
    """Their work, with what the draft has changed. Where both changed the same thing, the draft has its way."""
    films = dict(theirs.films)
    for key in mine.films.keys() & films.keys():
        base = mine.base.films.get(key) or films[key].changed(rejected=False)
        films[key] = _merged_marks(mine.films[key], base, films[key])
    comment = _either(mine.comment, mine.base.comment, theirs.comment)
    if theirs.comment != mine.base.comment and theirs.comment not in comment:
        comment = theirs.comment if comment in theirs.comment else f"{theirs.comment} {comment}"[-_LONGEST_COMMENT:]
    return Work(films=films, risser=_either(mine.risser, mine.base.risser, theirs.risser), comment=comment)


def _merged_marks(mine: Marks, base: Marks, theirs: Marks) -> Marks:
    fields = _by_key(dict(mine), dict(base), dict(theirs))
    fields["points"] = _by_key(mine.points, base.points, theirs.points)
    if _same_vertebrae(mine, base) and _same_vertebrae(theirs, base):
        fields["vertebrae"] = [
            (*_either(a[:2], b[:2], c[:2]), *_either(a[2:], b[2:], c[2:]))
            for a, b, c in zip(mine.vertebrae, base.vertebrae, theirs.vertebrae, strict=True)
        ]
    else:
        fields |= _either(*({name: getattr(each, name) for name in _SPINE} for each in (mine, base, theirs)))
    return mine.changed(**{name: fields.get(name) for name in Marks.model_fields})


def _same_vertebrae(first: Marks, second: Marks) -> bool:
    """Whether an index means the same bone in both."""
    if len(first.vertebrae) != len(second.vertebrae) or not first.vertebrae:
        return False
    centres = [np.mean(each.vertebrae, axis=1) for each in (first, second)]
    nearest = np.linalg.norm(centres[0][:, None] - centres[1], axis=2).argmin(axis=1)
    return bool((nearest == np.arange(len(nearest))).all())


def _by_key(mine: Mapping[Any, Any], base: Mapping[Any, Any], theirs: Mapping[Any, Any]) -> dict[Any, Any]:
    values = {key: _either(mine.get(key), base.get(key), theirs.get(key)) for key in {**theirs, **mine}}
    return {key: value for key, value in values.items() if value is not None}


def _either(mine: Any, base: Any, theirs: Any) -> Any:
    return theirs if mine == base else mine


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """It has no base, so all that it holds counts as changed."""
    for marks in stored["films"].values():
        marks["points"] = dict(zip(HIP_CENTRES, marks.pop("heads", ()), strict=False))
    return stored | {"version": 2}
