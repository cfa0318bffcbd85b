"""The report of one study. The node stores it, and every output renders it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import TypeAdapter

from scolio.followup.comparison import Comparison
from scolio.measurements.film import FilmReport
from scolio.measurements.measurement import Measurement, Omission


@dataclass(frozen=True)
class Author:
    kind: Literal["model", "person"]
    name: str


@dataclass(frozen=True, kw_only=True)
class StudyReport:
    """A revision never changes: a late film, a re-run or a correction makes the next one. It names no patient."""

    report_version: Literal[1] = field(default=1, repr=False)
    model_version: str
    revision: int = 1
    author: Author
    films: tuple[FilmReport, ...]
    """One for every input."""
    main_film: int | None = None
    """The index of the frontal film that the impression and the comparison are about."""
    measurements: tuple[Measurement, ...] = ()
    """Those that need several films."""
    omitted: tuple[Omission, ...] = field(default=(), repr=False)
    comparison: Comparison | None = None
    impression: str
    """The text that a radiologist would paste. Lines end with a line feed, but for the last."""

    def to_dict(self) -> dict[str, Any]:
        """The JSON object that `scolionode report --json` prints."""
        return _JSON.dump_python(self, mode="json") | {"comparison": self.comparison and self.comparison.to_dict()}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "StudyReport":
        """The inverse of `to_dict`. Unknown keys are ignored."""
        return _JSON.validate_python(data)


_JSON = TypeAdapter(StudyReport)


def assemble(films: Sequence[FilmReport], model_version: str, comparison: Comparison | None = None) -> StudyReport:
    """The first revision of a study, from its measured films."""
    main = next((i for i, film in enumerate(films) if (film.status, film.view) == ("measured", "frontal")), None)
    largest = None if main is None else films[main].max_cobb
    return StudyReport(
        model_version=model_version,
        author=Author("model", model_version),
        films=tuple(films),
        main_film=main,
        comparison=comparison,
        impression="Not measured." if largest is None else f"Largest angle {largest:.0f}°.",
    )
