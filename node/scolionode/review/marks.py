"""What a reviewer can set on a film. The editor reads and writes these types as JSON, and a draft stores them."""

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from scolio.image.radiograph import Posture, Side, View
from scolio.measurements.film import SIDE_DOUBTFUL, FilmReport
from scolionode.review.points import HIP_CENTRES, MarkName

Point = tuple[float, float]
"""x, y in the upright frame of the film."""
Line = tuple[Point, Point]
Ends = tuple[int, int]
"""The indices of an upper and a lower vertebra."""


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True)


class Ruler(Strict):
    line: Line
    millimetres: float
    confirmed: bool = False
    """The reviewer has been told that it is far from the header's spacing, and stands by it."""

    @property
    def pixels(self) -> float:
        return float(np.linalg.norm(np.subtract(*self.line)))


class Marks(Strict):
    """One film. Vertebrae are named by counting up from the lowest, so the names can have no gap."""

    view: View | None = None
    posture: Posture | None = None
    right_side: Side | None = None
    front: Side | None = None
    never_prior: bool = False
    rejected: bool = False
    """The film's result has been withdrawn, and stays so whatever else is marked."""
    vertebrae: Annotated[tuple[tuple[Point, Point, Point, Point], ...], Field(max_length=30)] = ()
    """Head to foot: the upper endplate's left and right end, then the lower's."""
    lowest: Annotated[str, Field(max_length=3)] = "L5"
    ribs: Literal[11, 12, 13] = 12
    lumbar: Literal[4, 5, 6] = 5
    curves: Annotated[tuple[Ends, ...], Field(max_length=8)] | None = None
    """None leaves them to be found, as for the model's landmarks."""
    instrumented: Ends | None = None
    """The index after the last vertebra's is S1."""
    s1: Line | None = None
    below_s1: Annotated[tuple[Line, ...], Field(max_length=60)] = ()
    """Endplates that renaming has moved into the sacrum, head to foot. Renaming the other way brings them back."""
    points: dict[MarkName, Point] = {}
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

    def level(self, index: int) -> str:
        """Of a vertebra that has a name, or S1."""
        return "S1" if index == len(self.vertebrae) else self.levels[index - len(self.vertebrae)]

    @classmethod
    def of(cls, film: FilmReport) -> "Marks":
        marks = cls(
            view=film.view or ("lateral" if film.reason_code == "lateral" else None),
            posture=film.posture,
            right_side=film.frame.right_side if film.frame and not film.warns(SIDE_DOUBTFUL) else None,
            front=film.front,
            never_prior=film.never_prior,
        )
        if film.status != "measured" or not (frame := film.frame):
            return marks

        def upright(points: object) -> object:
            # Coarser than the report, so that marks come back from it unchanged.
            return frame.upright(np.array(points)).round(2).tolist()

        if not film.vertebrae:
            return marks.changed(lines=upright(film.measurements[0].lines))
        levels, rods = [vertebra.level for vertebra in film.vertebrae], film.instrumented
        points: dict[MarkName, object] = {name: upright(point) for name, point in film.points.items()}
        s1 = (points.pop("s1-left"), points.pop("s1-right")) if "s1-left" in points else None
        if "hip-axis" in points:
            points[HIP_CENTRES[0]] = points.pop("hip-axis")
        ends = [(levels.index(curve.upper_end), levels.index(curve.lower_end)) for curve in film.curves]
        return marks.changed(
            vertebrae=upright([vertebra.corners for vertebra in film.vertebrae]),
            lowest=levels[-1],
            ribs=13 if "T13" in levels else 11 if {"T11", "L1"} <= set(levels) and "T12" not in levels else 12,
            lumbar=6 if "L6" in levels else 4 if levels[-1] == "L4" and s1 else 5,
            curves=ends if ends or (film.reviewed and film.max_cobb is not None) else None,
            instrumented=rods and [[*levels, "S1"].index(level) for level in (rods.upper, rods.lower)],
            s1=s1,
            points=points,
        )

    def changed(self, **fields: object) -> "Marks":
        """Raises `ValidationError`."""
        return Marks.model_validate(dict(self) | fields)

    def measures_as(self, other: "Marks") -> bool:
        return self._measured() == other._measured()

    def lies_as(self, other: "Marks") -> bool:
        """Whether the landmarks and their names are the same, whatever is said about the film."""
        stated = dict.fromkeys(("posture", "right_side", "ruler"))
        return self._measured() | stated == other._measured() | stated

    def _measured(self) -> dict[str, object]:
        return dict(self) | dict.fromkeys(("never_prior", "rejected", "below_s1")) | {"curves": self.curves or None}
