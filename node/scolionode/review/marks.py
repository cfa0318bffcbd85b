"""What a reviewer can set. The editor reads and writes these types as JSON, and a draft stores them."""

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from scolio.image.radiograph import Posture, Side, View
from scolio.measurements.film import FilmReport

Point = tuple[float, float]
"""x, y in the upright frame of the film."""
Line = tuple[Point, Point]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True)


class Ruler(_Strict):
    line: Line
    millimetres: float


class Marks(_Strict):
    """One film. Vertebrae are named by counting up from the lowest, so the names can have no gap."""

    view: View = "frontal"
    posture: Posture | None = None
    right_side: Side | None = None
    front: Side | None = None
    never_prior: bool = False
    vertebrae: Annotated[tuple[tuple[Point, Point, Point, Point], ...], Field(max_length=30)] = ()
    """Head to foot: the upper endplate's left and right end, then the lower's."""
    lowest: Annotated[str, Field(max_length=3)] = "L5"
    ribs: Literal[11, 12, 13] = 12
    lumbar: Literal[4, 5, 6] = 5
    curves: Annotated[tuple[tuple[int, int], ...], Field(max_length=8)] | None = None
    """The indices of each curve's end vertebrae. None leaves them to be found, as for the model's landmarks."""
    s1: Line | None = None
    heads: Annotated[tuple[Point, ...], Field(max_length=2)] = ()
    """The centres of the femoral heads; one where they overlap."""
    ruler: Ruler | None = None
    lines: tuple[Line, Line] | None = None
    """A Cobb angle drawn by hand, which stands in for all other landmarks."""

    @property
    def names(self) -> list[str]:
        return ["C7", *(f"T{n + 1}" for n in range(self.ribs)), *(f"L{n + 1}" for n in range(self.lumbar))]

    @property
    def levels(self) -> list[str]:
        """Of the last vertebrae. Any above C7 have no name, and are not reported."""
        return self.names[: self.names.index(self.lowest) + 1][-len(self.vertebrae) :] if self.vertebrae else []

    @classmethod
    def of(cls, film: FilmReport) -> "Marks":
        marks = cls(
            view=film.view or "frontal",
            posture=film.posture,
            right_side=film.frame.right_side if film.frame else None,
            front=film.front,
            never_prior=film.never_prior,
        )
        if film.status != "measured" or not (frame := film.frame):
            return marks

        def upright(points: object) -> object:
            # Coarser than the report, so that marks come back from it unchanged.
            return frame.upright(np.array(points)).round(2).tolist()

        if not film.vertebrae:
            return cls.model_validate(dict(marks) | {"lines": upright(film.measurements[0].lines)})
        levels, points = [vertebra.level for vertebra in film.vertebrae], film.points
        ends = [(levels.index(curve.upper_end), levels.index(curve.lower_end)) for curve in film.curves]
        landmarks = {
            "vertebrae": upright([vertebra.corners for vertebra in film.vertebrae]),
            "lowest": levels[-1],
            "ribs": 13 if "T13" in levels else 11 if {"T11", "L1"} <= set(levels) and "T12" not in levels else 12,
            "lumbar": 6 if "L6" in levels else 4 if levels[-1] == "L4" and "s1-left" in points else 5,
            "curves": ends if ends or film.reviewed else None,
            "s1": upright([points["s1-left"], points["s1-right"]]) if "s1-left" in points else None,
            "heads": upright([points["hip-axis"]]) if "hip-axis" in points else (),
        }
        return cls.model_validate(dict(marks) | landmarks)

    def measures_as(self, other: "Marks") -> bool:
        return self._measured() == other._measured()

    def _measured(self) -> dict[str, object]:
        return dict(self) | {"never_prior": None, "curves": self.curves or None}


class Draft(_Strict):
    """A person's unsigned work on a study."""

    version: Literal[1] = 1
    based_on: int = Field(ge=1, lt=2**31)
    """The revision that they saw."""
    seen: str = Field(default="", max_length=64)
    """The digest of the facts that they were shown. Without it, they saw that revision itself."""
    author: str = ""
    films: dict[str, Marks] = {}
    """Those that they changed, by their keys, so that the work still fits a revision with more films."""
    risser: Annotated[int, Field(ge=0, le=5)] | None = None
    comment: str = Field(default="", max_length=1000)
