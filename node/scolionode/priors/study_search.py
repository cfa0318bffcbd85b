"""Gets every match of a study query from a PACS that may cut its answers short, and not say so."""

from dataclasses import dataclass

from pydicom import Dataset

from scolio.image.values import text
from scolionode.transport.peers import PeerError
from scolionode.transport.query import CutShort, Session

_DAY = range(24 * 3600)
_FEWEST_CUT = 10
"""No PACS is set to give fewer matches than this."""


@dataclass(frozen=True)
class Matches:
    studies: dict[str, Dataset]
    count: int
    """How many the PACS gave, with any repeats."""
    cut: bool = False
    """The PACS may have more."""


class StudySearch:
    """A long answer is checked against those for each half of the day. Every method raises `PeerError`."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._whole_below = _FEWEST_CUT
        """Answers that are shorter than this have proved to be whole."""

    def find(self, keys: dict[str, str]) -> Matches:
        return self._completed(self._ask(keys), keys, _DAY)

    def _completed(self, answer: Matches, keys: dict[str, str], seconds: range) -> Matches:
        if not answer.cut and answer.count < self._whole_below:
            return answer
        unproved = Matches(answer.studies, answer.count, answer.cut or _is_round(answer.count))
        halves = seconds[: len(seconds) // 2], seconds[len(seconds) // 2 :]
        if not all(halves):
            return unproved
        try:
            first, second = (self._ask(keys | {"StudyTime": _time_range(half)}) for half in halves)
        except PeerError:
            return unproved
        if first.studies.keys() == second.studies.keys():
            return unproved  # It does not match by time.
        first, second = self._completed(first, keys, halves[0]), self._completed(second, keys, halves[1])
        by_time = first.studies | second.studies
        # No half finds a study that has no time, so more of those may lie past the cut.
        untimed = not answer.studies.keys() <= by_time.keys()
        was_cut = answer.cut or not by_time.keys() <= answer.studies.keys()
        cut = first.cut or second.cut or (untimed and (was_cut or unproved.cut))
        if not (was_cut or cut or untimed):
            self._whole_below = max(self._whole_below, answer.count + 1)
        studies = answer.studies | by_time
        return Matches(studies, len(studies), cut)

    def _ask(self, keys: dict[str, str]) -> Matches:
        try:
            matches, cut = self._session.find("STUDY", **keys), False
        except CutShort as error:
            matches, cut = error.matches, True
        return Matches({text(each, "StudyInstanceUID") or each.to_json(): each for each in matches}, len(matches), cut)


def _is_round(count: int) -> bool:
    """Whether it looks like a limit that somebody typed, or one off it."""
    return count > 40 and any(each % 50 == 0 or each & (each - 1) == 0 for each in (count - 1, count, count + 1))


def _time_range(seconds: range) -> str:
    """It ends with the next range's first second, since a time may have a fraction."""
    ends = seconds.start, min(seconds.stop, _DAY[-1])
    return "-".join(f"{each // 3600:02}{each // 60 % 60:02}{each % 60:02}" for each in ends)
