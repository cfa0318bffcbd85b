"""Which curve of one visit is which of the next, so that each keeps its name and its history."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby

from scolio.followup.aligned import SAME, Aligned, lay_over
from scolio.followup.baselines import posture, rank
from scolio.followup.facts import DatedFilm
from scolio.followup.history import History, Series, Visit
from scolio.measurements.anatomy import Curve, CurveName
from scolio.measurements.curves import last_thoracic, region
from scolio.measurements.film import FilmReport
from scolio.measurements.words import name_at, own_name

_LOOKS_BACK = 3
"""Films. A minor curve comes and goes, and one film may fail to align."""
_LATERAL = {"kyphosis-t5-t12": "Kyphosis", "lordosis-l1-s1": "Lordosis"}


@dataclass(eq=False)
class Followed:
    """A frontal film, with what follows from the films before it."""

    dated: DatedFilm
    spine: int
    """Films whose shapes match have the same number."""
    tracks: list[int] = field(default_factory=list)
    """For each curve, a number that it has on every film."""
    names: list[CurveName] = field(default_factory=list)

    def curve(self, track: int) -> Curve | None:
        return self.dated.film.curves[self.tracks.index(track)] if track in self.tracks else None


class Lineage:
    """Of one patient's measured frontal films, oldest first. What it says of a film follows from earlier ones alone."""

    def __init__(self, films: Sequence[DatedFilm]) -> None:
        self._films: list[Followed] = []
        self._tracks = 0
        for dated in films:
            self._films.append(self._follow(dated))

    def of(self, dated: DatedFilm) -> Followed:
        return next(each for each in self._films if each.dated.study is dated.study)

    def is_stranger(self, dated: DatedFilm) -> bool:
        """Whether this film's study shows a spine that matches none of the last film's."""
        drawn = [each for each in self._films if each.dated.film.vertebrae]
        return any(each.dated.study is dated.study and each.spine != drawn[-1].spine for each in drawn)

    def before_surgery(self, today: DatedFilm) -> Followed | None:
        """The last film without metal or a brace, if today's has metal. A standing one is preferred."""
        plain = [
            each
            for each in self._films
            if each.spine == self.of(today).spine and not each.dated.film.has_metal and not each.dated.film.braced
        ]
        standing = [each for each in plain if posture(each.dated.film) == "standing"]
        return (standing or plain)[-1] if plain and today.film.has_metal else None

    def history(self, laterals: Sequence[DatedFilm]) -> History | None:
        """One visit for each day. None without two of them."""
        kept = [each for each in self._films if not self.is_stranger(each.dated)]
        frontal = {
            day: min(reversed(list(films)), key=lambda each: _preference(each.dated, kept[-1].dated))
            for day, films in groupby(kept, lambda each: each.dated.day)
        }
        lateral = {each.day: each.film for each in laterals if not self.is_stranger(each)}
        days = sorted({*frontal, *lateral})
        if len(days) < 2:
            return None
        visits = [_visit(day, frontal[day].dated.film if day in frontal else lateral[day]) for day in days]
        series = _curve_series([frontal.get(day) for day in days])
        for name, label in _LATERAL.items():
            found = [lateral[day].measurement(name) if day in lateral else None for day in days]
            series.append(Series(name, label, "lateral", tuple(each.value if each else None for each in found)))
        return History(tuple(visits), tuple(each for each in series if set(each.angles) != {None}))

    def _follow(self, dated: DatedFilm) -> Followed:
        curves, spine = dated.film.curves, None
        found: dict[int, tuple[int, CurveName]] = {}
        recent = [each for each in reversed(self._films) if each.dated.film.vertebrae][:_LOOKS_BACK]
        # A brace or surgery excuses much, so a plain film must first match another plain one, if there is any.
        plain = [each for each in recent if _is_plain(each.dated.film) and _is_plain(dated.film)]
        for earlier in dict.fromkeys([*plain, *recent]):
            if spine is None and plain and earlier not in plain:
                break
            if spine is not None and (len(found) == len(curves) or earlier.spine != spine):
                continue
            if isinstance(laid := lay_over(earlier.dated, dated), str):
                continue
            spine, stretches = earlier.spine, Aligned(dated, [SAME]).stretches
            for index in sorted(set(range(len(curves))) - set(found), key=lambda index: -curves[index].cobb):
                match = laid.covering(stretches[index])
                if match is not None and earlier.tracks[match] not in (track for track, _ in found.values()):
                    found[index] = earlier.tracks[match], _kept(earlier.names[match], curves[index], dated.film)
        followed = Followed(dated, len(self._films) if spine is None else spine)
        for index, curve in enumerate(curves):
            self._tracks += 1
            track, name = found.get(index, (self._tracks, own_name(curve)))
            followed.tracks.append(track)
            followed.names.append(name)
        return followed


def _is_plain(film: FilmReport) -> bool:
    return posture(film) == "standing" and not film.has_metal


def _kept(name: CurveName, curve: Curve, film: FilmReport) -> CurveName:
    """A curve keeps its name while its apex lies within one level of that name's region."""
    levels = tuple(vertebra.level for vertebra in film.vertebrae)
    apex = levels.index(curve.apex)
    near = (name_at(level, region(level, last_thoracic(levels))) for level in levels[max(0, apex - 1) : apex + 2])
    return name if name in near else own_name(curve)


def _preference(dated: DatedFilm, last: DatedFilm) -> tuple[bool, ...]:
    return dated is not last, posture(dated.film) != "standing", *rank(dated)


def _visit(day: date, film: FilmReport) -> Visit:
    placed = posture(film)
    return Visit(day, "surgery" if film.has_metal else "brace" if placed == "in-brace" else None, placed)


def _curve_series(films: Sequence[Followed | None]) -> list[Series]:
    series: dict[int, Series] = {}
    for film in filter(None, reversed(films)):
        curves = film.dated.film.curves
        for index in sorted(range(len(curves)), key=lambda index: -curves[index].cobb):
            if (track := film.tracks[index]) not in series:
                side, name = curves[index].convexity, film.names[index]
                label = (f"{side} {name}" if side in ("left", "right") else name).capitalize()
                angles = tuple(curve.cobb if each and (curve := each.curve(track)) else None for each in films)
                series[track] = Series(name, label, "frontal", angles, index if film is films[-1] else None)
    by_hand = (each.dated.film.max_cobb if each and not each.dated.film.vertebrae else None for each in films)
    return [*series.values(), Series("by-hand", "Measured by hand", "frontal", tuple(by_hand))]
