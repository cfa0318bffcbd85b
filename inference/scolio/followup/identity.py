"""The one rule for "the same patient": for gathering a study's films, follow-up, batches and exports."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import combinations
from typing import Literal, TypeVar

from scolio.image.patient import Filing, Patient

T = TypeVar("T")

_FILLER = re.compile(
    r"anon(ym\w*)?|unknown|unk|unidentified|none|null|na|n|a|no|noid|noname|id|name|patient|removed|deidentified|0+|x+"
)
_REAL_BIRTHS = range(1902, 2100)
"""Years. Devices and anonymisers write such dates as 1858-11-17, 1899-12-30, 1900-01-01 and 1901-01-01 for none."""
_STUDY_DAYS = 7


@dataclass(frozen=True)
class Match:
    answer: Literal["same", "different", "unsure"]
    reason: str = ""
    """Why it is not `same`, such as `the birth dates differ`. It quotes no value."""

    def __bool__(self) -> bool:
        return self.answer == "same"


def same_patient(first: Patient, second: Patient, among: Collection[Patient] = ()) -> Match:
    """Across visits, the ID must agree, and so must the birth date or the name. A missing value contradicts nothing.

    `among` are all who have that ID. One that fits two of them who contradict each other is neither's.
    """
    match = _match(first, second)
    if match and first != second and any(_is_torn(each, among) for each in (first, second)):
        return Match("unsure", "one of the two also fits another patient with this ID")
    return match


def _is_torn(patient: Patient, among: Collection[Patient]) -> bool:
    return any(contradict(*pair) for pair in combinations([each for each in among if _match(patient, each)], 2))


def _match(first: Patient, second: Patient) -> Match:
    if contradiction := _contradiction(first, second):
        return Match("different", contradiction)
    if not (real_id(first) and real_id(second)):
        return Match("unsure", "one has no real Patient ID")
    born = bool(_birth(first) and _birth(second))
    named = _names_agree(first, second)
    issuers = _issuers(first), _issuers(second)
    if any(map(any, issuers)) and not any(map(all, zip(*issuers, strict=True))) and not (born and named):
        return Match("unsure", "only one has an issuer, and not both the name and the birth date confirm the ID")
    return Match("same") if born or named else Match("unsure", "neither the name nor the birth date confirms the ID")


def contradict(first: Patient, second: Patient) -> bool:
    return _contradiction(first, second) is not None


def under_one_id(first: Patient, second: Patient) -> bool:
    """Whether the second can be a correction of the first's name, sex or birth date, and is no merge or misfiling."""
    if real_id(first):
        return first.id == second.id and not _differ(_issuers(first), _issuers(second))
    return first.id == second.id and not contradict(first, second)


def one_study(first: Filing, second: Filing) -> bool:
    """Under one Study Instance UID, films belong together unless something contradicts."""
    apart = first.day and second.day and abs((first.day - second.day).days) > _STUDY_DAYS
    return first.study_uid == second.study_uid and not apart and not contradict(first.patient, second.patient)


def gather(films: Iterable[T], filing: Callable[[T], Filing]) -> list[list[T]]:
    """The studies that films of one Study Instance UID make, whatever their order.

    A film that fits two others which contradict each other joins neither.
    """
    alike: dict[Filing, list[T]] = {}
    for film in films:
        alike.setdefault(replace(filing(film), age=None), []).append(film)
    return [[film for each in group for film in alike[each]] for group in _groups(list(alike))]


def merged(filings: Sequence[Filing]) -> Filing:
    """Of one study's films, oldest header first: each value is the last real one, or else the last."""

    def last(values: Sequence[T], real: Callable[[T], object] = bool) -> T:
        return next((value for value in reversed(values) if real(value)), values[-1])

    patients = [each.patient for each in filings]
    patient = replace(
        Patient(*map(last, zip(*map(astuple, patients), strict=True))),
        id=last(patients, real_id).id,
        name=last(patients, _name).name,
        birth_date=last(patients, _birth).birth_date,
    )
    first_day = min((each.day for each in filings if each.day), default=None)
    return Filing(patient, filings[-1].study_uid, first_day, last([each.age for each in filings]))


def real_id(patient: Patient) -> str:
    """Empty for a filler such as ANON, which many patients share."""
    return "" if all(map(_FILLER.fullmatch, _words(patient.id))) else patient.id


def _groups(filings: list[Filing]) -> list[list[Filing]]:
    fitting = {each: [other for other in filings if one_study(each, other)] for each in filings}
    torn = [each for each in filings if not all(one_study(*pair) for pair in combinations(fitting[each], 2))]
    if len(torn) == len(filings):
        return [[each] for each in torn]
    clear = (tuple(other for other in fitting[each] if other not in torn) for each in filings if each not in torn)
    return [*map(list, dict.fromkeys(clear)), *_groups(torn)]


def _contradiction(first: Patient, second: Patient) -> str | None:
    if _differ([real_id(first)], [real_id(second)]):
        return "the Patient IDs differ"
    if _differ(_issuers(first), _issuers(second)):
        return "the issuers of the Patient ID differ"
    if _differ([_birth(first)], [_birth(second)]):
        return "the birth dates differ"
    names = _name(first), _name(second)
    if names[0] <= names[1] or names[1] <= names[0]:
        return None
    # Either alone changes often, through marriage or a typing error.
    if {first.sex, second.sex} == {"M", "F"}:
        return "both the name and the sex differ"
    return None if real_id(first) and real_id(second) else "the names differ, and there is no real Patient ID"


def _differ(first: Sequence[str], second: Sequence[str]) -> bool:
    return any(one and other and one != other for one, other in zip(first, second, strict=True))


def _issuers(patient: Patient) -> tuple[str, str]:
    return patient.issuer, patient.universal_issuer


def _birth(patient: Patient) -> str:
    return patient.birth_date if int(patient.birth_date[:4] or 0) in _REAL_BIRTHS else ""


def _name(patient: Patient) -> set[str]:
    words = _words(patient.name)
    return set() if all(map(_FILLER.fullmatch, words)) else words


def _names_agree(first: Patient, second: Patient) -> bool:
    """A middle name may be missing, but a family name alone confirms nothing."""
    short, long = sorted((_name(first), _name(second)), key=len)
    return bool(short) and (short == long or (short < long and len(short) > 1))


def _words(text: str) -> set[str]:
    """Without their order, case and accents."""
    letters = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return set(re.findall(r"[^\W_]+", letters.casefold()))
