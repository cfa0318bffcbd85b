"""What each study is compared with: the files of `--prior`, and its patient's earlier visits in the same call."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from datetime import date

from scolio.followup.facts import StudyFacts
from scolio.followup.identity import real_id
from scolio.report.study import StudyReport
from scolionode.priors.named import PriorError, check_prior, load_priors
from scolionode.research.batch.request import Request
from scolionode.research.batch.survey import SurveyedFile, SurveyedStudy, filing_of_study
from scolionode.research.batch.terminal import Terminal
from scolionode.research.errors import CallError

Priors = Sequence[StudyFacts]
_MOST_VISITS = 30
"""An anonymiser can make a thousand people look like one, and to compare them all would take hours."""


class NamedPriors:
    def __init__(self, request: Request, terminal: Terminal, *, films_too: bool) -> None:
        self._terminal = terminal
        self.wrong = False
        """One of them was not of the patient of a study, or not earlier."""
        try:
            self._priors = load_priors(request.priors, request.setup() if films_too else None)
        except PriorError as error:
            raise CallError(str(error), "--prior") from None

    def fitting(self, study: SurveyedStudy) -> Priors:
        return tuple(prior for prior, objection in self._checked(study) if not objection)

    def object_to(self, study: SurveyedStudy, report: StudyReport) -> None:
        """Says why a prior was not used. A study that could not be read is at fault itself."""
        if any(film.frame for film in report.films):
            for objection in dict.fromkeys(objection for _, objection in self._checked(study) if objection):
                self.wrong = True
                self._terminal.tell(f"{study[0].input.source}: {objection}")

    def _checked(self, study: SurveyedStudy) -> Iterator[tuple[StudyFacts, str | None]]:
        header = _named(study).header() if self._priors else None
        for prior in self._priors:
            try:
                check_prior(prior, header)
            except PriorError as error:
                yield prior, str(error)
            else:
                yield prior, None


class EarlierVisits:
    """Puts each patient's studies in the order of their days, and hands a later one the results of the earlier."""

    def __init__(self, studies: Sequence[SurveyedStudy]) -> None:
        self.studies = list(studies)
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, study in enumerate(studies):
            if patient := _followed(study):
                self._places[patient].append(place)
        for places in self._places.values():
            for place, study in zip(places, sorted((studies[place] for place in places), key=_day), strict=True):
                self.studies[place] = study
        self._done: dict[int, Priors] = {}
        self._waiting: dict[int, tuple[Future[Priors], Priors]] = {}

    def before(self, place: int) -> list[int]:
        """The places of the same patient's studies of earlier days: the first, and the latest."""
        study = self.studies[place]
        places = self._places.get(_followed(study), [])
        count = bisect_left(places, _day(study), key=lambda each: _day(self.studies[each]))
        return places[: min(count, 1)] + places[max(count - _MOST_VISITS, 1) : count]

    def priors(self, place: int, named: Priors) -> Future[Priors]:
        """It is resolved once `add` has had every earlier study, so that this one can be measured meanwhile."""
        future: Future[Priors] = Future()
        self._waiting[place] = future, named
        self._resolve()
        return future

    def add(self, place: int, facts: StudyFacts) -> None:
        if not (places := self._places.get(_followed(self.studies[place]))):
            return
        if _day(self.studies[place]) < _day(self.studies[places[-1]]):
            self._done[place] = (facts,)
            self._resolve()
        elif place == places[-1]:
            for each in places:
                self._done.pop(each, None)

    def close(self) -> None:
        """No thread is left waiting after an interruption."""
        for future, _ in self._waiting.values():
            future.cancel()

    def _resolve(self) -> None:
        for place, (future, named) in list(self._waiting.items()):
            if all(each in self._done for each in self.before(place)):
                future.set_result([*named, *(prior for each in self.before(place) for prior in self._done[each])])
                del self._waiting[place]


def _named(study: SurveyedStudy) -> SurveyedFile:
    return next((file for file in study if file.filing), study[0])


def _followed(study: SurveyedStudy) -> str:
    filing = filing_of_study(study)
    return real_id(filing.patient) if filing.day else ""


def _day(study: SurveyedStudy) -> date:
    return filing_of_study(study).day or date.min
