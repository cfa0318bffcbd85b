"""A comparison in words. An earlier angle is quoted as it was reported, or the words say why not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise

from scolio.followup.comparison import VERDICTS, Comparison, CurveChange, DatedAngle, MeasurementChange, Verdict
from scolio.measurements.catalogue import label_of
from scolio.measurements.curves import THRESHOLD
from scolio.measurements.words import capital, cobb_text, listed, rounded, uncapital

HEADLINES: dict[Verdict, str] = {
    "progression": "Possible progression",
    "doubtful": "Equivocal progression",
    "corrected": "Corrected",
    "changed": "Change",
    "improved": "Improvement",
    "stable": "No significant change",
    "unchanged": "No significant change",
}

_DAYS_A_MONTH = 365.25 / 12
_NOUNS = {"kyphosis-t5-t12": "the kyphosis", "lordosis-l1-s1": "the lordosis"}
_WAYS = {"sva": ("forward", "back"), "coronal-balance": ("to the right", "to the left")}
_IMAGE_WAYS = ("to image left", "to image right")


def worded(comparison: Comparison, sided: bool = True) -> Comparison:
    """With its summary and details. `sided` says that the patient's side is known on today's frontal film."""
    words = _Words(comparison, sided)
    return replace(comparison, summary=" ".join(words.summary()), details=tuple(words.details()))


def headline(comparison: Comparison) -> str:
    """Such as `Possible progression since 2025-01-01`."""
    if (verdict := comparison.verdict) is None:
        return f"Not compared with {comparison.prior_date}"
    if verdict == "corrected":
        means = "in the brace" if comparison.treatment == "brace" else "by surgery"
        return f"Corrected {means} since {comparison.prior_date}"
    if verdict == "unchanged" and any(each.doubt for each in comparison.curves):
        return f"No progression since {comparison.prior_date}"
    days = [_since(each).date for each in major_first(comparison.curves) if each.verdict == verdict and each.history]
    days += [each.prior_date for each in comparison.measurements if each.verdict == verdict]
    moved = verdict not in ("stable", "unchanged")
    return f"{HEADLINES[verdict]} since {days[0] if days and moved else comparison.prior_date}"


def rises(comparison: Comparison) -> str:
    """What the headline is about, such as `Thoracic 24° to 31°`."""
    found, opening = [], headline(comparison)
    for change in major_first(comparison.curves):
        if change.verdict == comparison.verdict and change.history[1:]:
            then, now = _since(change), change.history[-1]
            found.append((f"{change.name or 'curve'} {_quoted(then)} to {_quoted(now)}", then.date))
    for each in comparison.measurements:
        if each.verdict == comparison.verdict and each.name in _NOUNS:
            noun = _NOUNS[each.name].removeprefix("the ")
            found.append((f"{noun} {rounded(each.prior_value)}° to {rounded(each.value)}°", each.prior_date))
    return capital(", ".join(text + f" since {day}" * (not opening.endswith(str(day))) for text, day in found))


def major_first(changes: Sequence[CurveChange]) -> list[CurveChange]:
    """By today's angles, or by those before a brace or surgery."""
    at = -2 if any(each.verdict == "corrected" for each in changes) else -1
    return sorted(changes, key=lambda each: -(each.history[at].quoted if each.history[1:] else each.cobb or 0))


def curve_title(change: CurveChange, changes: Sequence[CurveChange]) -> str:
    """Such as `the thoracic curve`, or `the upper thoracic curve` where two have that name. They run head to foot."""
    namesakes = [each for each in changes if each.name == change.name]
    if not change.name or len(namesakes) > 2:
        return f"the curve from {change.levels}"
    place = "" if len(namesakes) < 2 else "upper " if change is namesakes[0] else "lower "
    return f"the {place}{change.name} curve"


def interval(days: int) -> str:
    """Such as `1 year 2 months`."""
    if days < 60:
        return _count(days, "day")
    years, months = divmod(round(days / _DAYS_A_MONTH), 12)
    return " ".join(_count(number, unit) for number, unit in ((years, "year"), (months, "month")) if number)


@dataclass(frozen=True)
class _Clause:
    subject: str
    verb: str
    rest: str


def _joined(clauses: Sequence[_Clause]) -> str:
    """Such as `the thoracic curve was 30° and the lumbar 22°`. A verb is not said twice running."""
    parts = [" ".join(filter(None, (clauses[0].subject, clauses[0].verb, clauses[0].rest)))]
    for last, clause in pairwise(clauses):
        elided = clause.verb == last.verb
        words = (
            (clause.subject.removesuffix(" curve"), clause.rest)
            if elided
            else (clause.subject, clause.verb, clause.rest)
        )
        parts.append(" ".join(filter(None, words)))
    if not any("," in part for part in parts):
        return listed(parts)
    return ", and ".join(parts) if len(parts) < 3 else f"{'; '.join(parts[:-1])}; and {parts[-1]}"


def _together(titles: Sequence[str]) -> str:
    """Such as `the thoracic and lumbar curves are`."""
    if len(titles) > 1 and all(title.endswith(" curve") for title in titles):
        return f"the {listed([title.removeprefix('the ').removesuffix(' curve') for title in titles])} curves are"
    return f"{listed(titles)} {'is' if len(titles) == 1 else 'are'}"


class _Words:
    def __init__(self, comparison: Comparison, sided: bool) -> None:
        self._comparison, self._sided, self._headline = comparison, sided, headline(comparison)
        self._curves = [each for each in major_first(comparison.curves) if each.change is not None]

    def summary(self) -> Iterator[str]:
        comparison = self._comparison
        moved: list[tuple[Verdict, _Clause]]
        moved = [(c.verdict, self._curve(c)) for c in self._curves if c.verdict not in ("stable", "unchanged")]
        moved += [(m.verdict, self._measurement(m)) for m in comparison.measurements if m.verdict != "unchanged"]
        still = [each for each in self._curves if each.verdict in ("stable", "unchanged")]
        for verdict in VERDICTS:
            if clauses := [clause for each, clause in moved if each == verdict]:
                opening = f"{self._headline}: " if verdict == comparison.verdict else ""
                hedge = ", which is equivocal" * (verdict == "doubtful" != comparison.verdict)
                yield capital(f"{opening}{_joined(clauses)}{hedge}.")
        if moved and comparison.reason:
            yield "The curves were not compared."
        elif moved and comparison.treatment != "metal":
            titles = [self._title(each) for each in still if each.curve is not None and not each.doubt]
            yield from [f"{capital(_together(titles))} unchanged."] if titles else []
        elif comparison.reason:
            yield self._why_not()
        elif not moved and comparison.verdict:
            quoted = [_Clause(self._title(each), "was", was) for each in still if (was := _was(each))]
            yield f"{self._headline}{f': {_joined(quoted)}' if quoted else ''}."
        elif not moved:
            yield f"{self._headline}: the two films do not show the same levels."

    def _why_not(self) -> str:
        return f"Not compared with {self._comparison.prior_date}: {uncapital(self._comparison.reason or '')}"

    def details(self) -> Iterator[str]:
        comparison = self._comparison
        if comparison.reason and comparison.verdict:
            yield self._why_not()
        if comparison.reason and comparison.prior_angles:
            yield f"The film of {comparison.prior_date} measured {comparison.prior_angles}."
        if self._curves:
            days = interval(comparison.interval_days)
            yield f"Between the same end vertebrae, against {comparison.prior_date} ({days} earlier):"
        for change in major_first(comparison.curves):
            name = f"{change.name.capitalize()}, " if change.name else ""
            yield f"{name}{', '.join([change.text, *_particulars(change)])}. {change.note or ''}".strip()
        for each in comparison.measurements:
            unit = "°" if each.unit == "deg" else f" {each.unit}"
            then, now = (f"{rounded(value)}{unit}" for value in (each.prior_value, each.value))
            yield f"{label_of(each.name)}: {then} on {each.prior_date}, and {now} now."
        if shift := comparison.level_shift:
            place = f"{'one level' if abs(shift) == 1 else 'two levels'} {'higher' if shift > 0 else 'lower'}"
            yield f"The earlier report named the same vertebrae {place}; today's names are used."

    def _title(self, change: CurveChange) -> str:
        renamed = f" (then called {change.earlier_name})" if change.earlier_name else ""
        return curve_title(change, self._comparison.curves) + renamed

    def _dated(self, day: date) -> str:
        return "" if self._headline.endswith(str(day)) else f" on {day}"

    def _curve(self, change: CurveChange) -> _Clause:
        title, then, now = self._title(change), _since(change), change.history[-1]
        start, end = _quoted(then) + self._dated(then.date), _quoted(now)
        if change.correction is not None:
            share = f"{rounded(change.correction)}%" if round(change.correction) > 0 else "no correction"
            if now.reported is not None and self._comparison.treatment == "metal" and then.reported is not None:
                return _Clause(title, "", f"by {share}")
            return _Clause(title, "", f"from {start} to {end}" + f" ({share})" * (now.reported is not None))
        if change.verdict == "improved":
            return _Clause(title, "has decreased", f"from {start} to {end}")
        if change.model_change is not None:
            both = f"{rounded(change.model_change)}° between the two automated measurements"
            return _Clause(title, "has gone", f"from {start}, as corrected then, to {end}, but has grown by {both}")
        if then.reported is None and now.reported is not None and then.cobb < THRESHOLD:
            return _Clause(title, "has grown", f"from {start} to {end}")
        rise, same_ends = round(now.quoted) - round(then.quoted), round(now.cobb) - round(then.cobb)
        if rise < int(change.threshold) or then.reported is None:
            other = f" (reported as {start} between other end vertebrae)" * (round(then.quoted) != round(then.cobb))
            since = f"{rounded(then.cobb)}°{other or self._dated(then.date)}"
            levels = f"between {change.upper_end} and {change.lower_end}"
            return _Clause(title, "has grown", f"by {same_ends}° {levels}, from {since}")
        last = change.history[-2]
        lately = f" ({_quoted(last)} on {last.date})" * change.since_first
        words = f"by {rise}°, from {start}" if rise == same_ends else f"from {start} to {end}"
        return _Clause(title, "has grown", words + lately)

    def _measurement(self, change: MeasurementChange) -> _Clause:
        if change.unit == "deg":
            rise = round(change.value) - round(change.prior_value)
            start = f"{rounded(change.prior_value)}°{self._dated(change.prior_date)}"
            verb = "has grown" if rise > 0 else "has decreased"
            return _Clause(_NOUNS[change.name], verb, f"by {abs(rise)}°, from {start}")
        ways = _WAYS[change.name] if self._sided or change.name == "sva" else _IMAGE_WAYS
        since = self._dated(change.prior_date).replace(" on ", " since ")
        return _Clause("C7", "", f"has moved {rounded(abs(change.change))} mm {ways[change.change < 0]}{since}")


def _quoted(angle: DatedAngle) -> str:
    return "under 10°" if angle.reported is None and angle.cobb < THRESHOLD else cobb_text(angle.quoted)


def _since(change: CurveChange) -> DatedAngle:
    return change.history[0 if change.since_first else -2]


def _was(change: CurveChange) -> str | None:
    """An unchanged curve's earlier angle. Under metal it would only show the noise."""
    then, now = change.history[-2:]
    if now.reported is None or (change.uncertainty or 0) > change.threshold:
        return None
    if then.reported is None:
        return "under 10°" if then.cobb < THRESHOLD else None
    apart = abs(round(now.reported) - round(then.reported)) >= change.threshold
    if apart and abs(now.reported - then.reported) < change.threshold:
        return f"{then.reported:.1f}° (now {now.reported:.1f}°)"
    other_ends = apart and abs(change.change or 0) < change.threshold
    return cobb_text(then.reported) + " between other end vertebrae" * other_ends


def _particulars(change: CurveChange) -> Iterator[str]:
    if change.first_cobb is not None and (change.total_change or 0) >= change.threshold:
        first = f"{rounded(change.first_cobb)}° on {change.history[0].date}"
        yield f"{'stable after growing' if change.verdict == 'stable' else 'up'} from {first}"
    if change.rate is not None and change.verdict in ("progression", "doubtful") and change.model_change is None:
        yield f"{change.rate:.{int(change.rate < 3)}f}° a year"
    if change.crossed:
        yield f"and the curve has crossed {' and '.join(f'{limit}°' for limit in change.crossed)}"


def _count(number: int, unit: str) -> str:
    return f"{number} {unit}{'' if number == 1 else 's'}"
