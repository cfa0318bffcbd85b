"""One call of `report`, from its paths to its exit status."""

import filecmp
import json
from collections import Counter
from collections.abc import Generator
from contextlib import ExitStack, closing
from pathlib import Path

from scolio.followup.facts import facts_of
from scolio.landmarks.manifest import SHIPPED, Manifest
from scolio.report.study import StudyReport
from scolionode.dicom.identity import KINDS, VERSION
from scolionode.engine.tasks import Outcome, Outputs, StudyFiles
from scolionode.research.batch import tidy_table
from scolionode.research.batch.csv_file import CsvFile, csv_path
from scolionode.research.batch.inputs import numbered
from scolionode.research.batch.priors import NamedPriors, Visits
from scolionode.research.batch.request import Request
from scolionode.research.batch.resume import Record, key_of
from scolionode.research.batch.saving import Saver
from scolionode.research.batch.survey import one_study, studies_of, survey
from scolionode.research.batch.terminal import progress, show, sum_up, tell
from scolionode.research.batch.text import study_text
from scolionode.research.batch.workers import command_run, film_of, outcomes


def report_all(request: Request) -> int:
    """The exit status."""
    with command_run(), ExitStack() as stack:
        path = csv_path(request)
        run = _Run(request, stack.enter_context(closing(Record(_record_path(request, path)))))
        table = path and CsvFile(path.with_name(f"{path.name}.partial"), tidy_table.COLUMNS)
        if table:
            table.path.unlink(missing_ok=True)
        for place, report, outcome in stack.enter_context(closing(run.reports())):
            study = run.visits.studies[place]
            headers = outcome.headers if outcome else [entry.header() for entry in study]
            run.visits.add(place, outcome.facts if outcome else facts_of(report.films, headers))
            run.priors.object_to(study, report)
            run.statuses.update(film.status for film in report.films)
            show(json.dumps(report.to_dict()) if request.as_json else study_text(report))
            if table:
                table.add(tidy_table.rows_of(report, headers))
        written = _finished(table.path, path) if table and path else None
        if not request.out:
            run.record.delete()
    sum_up(run.statuses, [written], as_json=request.as_json)
    return 2 if run.priors.wrong else int(run.statuses["failed"] > 0)


class _Run:
    def __init__(self, request: Request, record: Record) -> None:
        self._request, self.record = request, record
        model_version = Manifest.load(request.model or SHIPPED).version
        entries, passed_over = survey(request)
        self.statuses = Counter({"passed over": passed_over})
        self.visits = Visits([one_study(entries)] if request.one_study else studies_of(entries))
        self.priors = NamedPriors(request, films_too=True)
        self._saver = request.out and Saver(request.out)
        self._keys: list[str] = []
        for place, study in enumerate(self.visits.studies):
            earlier = [self._keys[each] for each in self.visits.before(place)]
            settings = VERSION, model_version, request.ignore_orientation, earlier
            self._keys.append(key_of(settings, [*(entry.input.path for entry in study), *request.priors]))

    def reports(self) -> Generator[tuple[int, StudyReport, Outcome | None], None, None]:
        """Each study's place and report, with no outcome for one that an earlier run finished."""
        places = range(len(self._keys))
        to_do = dict.fromkeys(place for place in places if not self._is_done(place))
        if len(to_do) < len(places):
            tell(f"An earlier run finished {len(places) - len(to_do)} of the {len(places)} studies.")
        with closing(outcomes(self._request, map(self._study, to_do), len(to_do))) as made, closing(self.visits):
            for place in progress(places, None, "study"):
                if place in to_do:
                    outcome = next(made)
                    self._keep(place, outcome)
                    yield place, outcome.report, outcome
                else:
                    yield place, self.record.report(self._keys[place]), None

    def _is_done(self, place: int) -> bool:
        key = self._keys[place]
        return self.record.is_done(key) and (not self._saver or self._saver.holds(self.record.name(key) or ""))

    def _study(self, place: int) -> StudyFiles:
        study = self.visits.studies[place]
        saved = self._saver and not all(entry.own_result for entry in study)
        return StudyFiles(
            tuple(film_of(entry, self._request) for entry in study),
            self.visits.priors(place, self.priors.fitting(study)),
            Outputs(KINDS, picture=True, pdf=True) if saved else Outputs(),
        )

    def _keep(self, place: int, outcome: Outcome) -> None:
        key, name = self._keys[place], None
        main = self.visits.studies[place][outcome.report.main_film or 0].input
        if self._saver:
            name = self.record.name(key) or self._saver.names.claim(main.name)
            self.record.note(key, name)
            self._saver.save(name, outcome.report.to_dict(), outcome)
        if outcome.problem:
            tell(f"{main.source}: No DICOM results: {outcome.problem}")
        # What failed is tried again, since the cause may have been a share that was away.
        if all(film.status != "failed" for film in outcome.report.films):
            self.record.note(key, name, outcome.report)


def _record_path(request: Request, table: Path | None) -> Path | None:
    if request.out:
        return request.out / ".report-progress"
    return table and table.with_name(f".{table.name}.progress")


def _finished(partial: Path, wanted: Path) -> Path:
    """Gives the table the first name that is free, or that an equal table has."""
    path = next(each for each in numbered(wanted) if not each.exists() or filecmp.cmp(each, partial, shallow=False))
    return partial.replace(path)
