"""The report of one study. The node stores it, and every output renders it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from pydantic import TypeAdapter

from scolio.followup.comparison import Comparison
from scolio.followup.history import History
from scolio.measurements.film import REJECTED, FilmReport
from scolio.measurements.measurement import Measurement, Omission, TextFinding


@dataclass(frozen=True)
class Author:
    kind: Literal["model", "person"]
    name: str


@dataclass(frozen=True)
class Review:
    """A person's verdict on a study. The report's author is that person."""

    verdict: Literal["approved", "corrected", "rejected"]
    at: datetime
    comment: str = ""
    """For a rejection, the reason."""
    risser: int | None = None


@dataclass(frozen=True, kw_only=True)
class StudyReport:
    """A revision never changes: a late film, a re-run or a correction makes the next one. It names no patient."""

    report_version: Literal[1] = field(default=1, repr=False)
    model_version: str
    revision: int = 1
    author: Author
    review: Review | None = None
    comment: str = ""
    """A reviewer's, which an unsigned revision keeps too."""
    age: float | None = None
    """The patient's, in years on the day of the study."""
    sex: str | None = None
    """`F`, `M` or `O`."""
    films: tuple[FilmReport, ...]
    """One for every input."""
    main_film: int | None = None
    """The index of the frontal film that the impression and the comparison are about."""
    lateral_film: int | None = None
    """The index of the lateral film that the impression is about."""
    measurements: tuple[Measurement, ...] = ()
    """Those that need several films."""
    findings: tuple[TextFinding, ...] = ()
    """Results that are a class or a vertebra, such as the Lenke type."""
    omitted: tuple[Omission, ...] = field(default=(), repr=False)
    comparison: Comparison | None = None
    history: History | None = field(default=None, repr=False)
    """The patient's visits up to this one. None at a first visit."""
    cautions: tuple[str, ...] = ()
    """The tool's doubts, as sentences. Outputs show `shown_cautions`."""
    impression: str
    """The text that a radiologist would paste. Lines end with a line feed, but for the last."""

    @property
    def rejected(self) -> bool:
        """A reviewer has withdrawn all its numbers."""
        withdrawn = self.review.verdict == "rejected" if self.review else any(map(_is_rejected, self.films))
        return withdrawn and (self.review is not None or all(film.status != "measured" for film in self.films))

    @property
    def main(self) -> FilmReport | None:
        return None if self.main_film is None else self.films[self.main_film]

    @property
    def lateral(self) -> FilmReport | None:
        return None if self.lateral_film is None else self.films[self.lateral_film]

    @property
    def shown_cautions(self) -> tuple[str, ...]:
        """Those that every output puts beside the impression: none once a person has signed."""
        return () if self.review or self.rejected else self.cautions

    @property
    def risser(self) -> int | None:
        return next((int(finding.text) for finding in self.findings if finding.name == "risser"), None)

    def to_dict(self) -> dict[str, Any]:
        """The JSON object that `scolionode report --json` prints."""
        return _JSON.dump_python(self, mode="json") | {"comparison": self.comparison and self.comparison.to_dict()}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "StudyReport":
        """The inverse of `to_dict`. Unknown keys are ignored."""
        review = data.get("review") or {}
        comment = "" if review.get("verdict") == "rejected" else review.get("comment", "")
        return _JSON.validate_python({"comment": comment} | data)


@dataclass(frozen=True, kw_only=True)
class LoneFilmReport(FilmReport):
    """What `measure` gives: the entry of a film that is a study of its own, with two keys of that study's report."""

    comparison: Comparison | None = None
    report_version: int = field(repr=False)

    @classmethod
    def of(cls, report: StudyReport) -> "LoneFilmReport":
        (film,) = report.films
        return cls(**vars(film), comparison=report.comparison, report_version=report.report_version)

    def to_dict(self) -> dict[str, Any]:
        """The JSON object that `scolionode measure --json` prints."""
        entry = _LONE_FILM_JSON.dump_python(self, mode="json")
        return entry | {"comparison": self.comparison and self.comparison.to_dict()}


_JSON, _LONE_FILM_JSON = TypeAdapter(StudyReport), TypeAdapter(LoneFilmReport)


def _is_rejected(film: FilmReport) -> bool:
    return film.reason_code == REJECTED
