"""One call of `report`: files are gathered into studies, and a patient's visits are compared."""

from collections import Counter
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from pathlib import Path

from scolio.followup.facts import facts_of
from scolio.landmarks.manifest import SHIPPED, Manifest
from scolio.report.study import StudyReport
from scolionode.dicom.identity import KINDS, VERSION
from scolionode.engine.tasks import Outcome, Outputs, StudyFiles
from scolionode.research.batch.out_folder import PROGRESS, OutFolder
from scolionode.research.batch.priors import EarlierVisits, NamedPriors
from scolionode.research.batch.request import BatchSummary, Request
from scolionode.research.batch.resume import FinishedStudies, key_of
from scolionode.research.batch.survey import filing_of_study, one_study, studies_of, survey
from scolionode.research.batch.terminal import Terminal
from scolionode.research.errors import CallError
from scolionode.research.file_names import new_file
from scolionode.research.patients import place_visits
from scolionode.research.tables.aliases import Aliases, key_in
from scolionode.research.tables.study import ReportedStudy
from scolionode.research.tables.writer import Tables


def report_all(request: Request, terminal: Terminal, show: Callable[[StudyReport], None]) -> BatchSummary:
    """`show` gets each study's report as soon as it is made."""
    csv, visits = request.csv_path(), request.visits and new_file(request.visits, "--visits")
    if request.key_file and not (csv or visits):
        raise CallError("it applies to the tables, so give --visits or --csv", "--pseudonymise")
    with ExitStack() as stack:
        finished = stack.enter_context(closing(FinishedStudies(_progress_path(request, csv or visits))))
        run = _Run(request, terminal, finished)
        aliases = Aliases(key_in(request.key_file, terminal.tell)) if request.key_file else None
        tables = stack.enter_context(closing(Tables(csv, visits, aliases)))
        filings = list(map(filing_of_study, run.visits.studies))
        placed = place_visits(filings, [study[0].input.source for study in run.visits.studies])
        for place, report in stack.enter_context(closing(run.reports())):
            study = run.visits.studies[place]
            run.priors.object_to(study, report)
            run.statuses.update(film.status for film in report.films)
            show(report)
            accession = next((file.accession for file in study if file.accession), "")
            units = tuple(file.xray_unit for file in study)
            tables.add(ReportedStudy(report, filings[place], accession, units), placed[place])
        for remark in tables.finish():
            terminal.tell(remark)
        if not request.out:
            finished.delete()
    if request.key_file and request.out:
        terminal.tell(f"Only the tables are pseudonymised. The other files in {request.out} name the patients.")
    return BatchSummary(run.statuses, run.priors.wrong)


class _Run:
    def __init__(self, request: Request, terminal: Terminal, finished: FinishedStudies) -> None:
        self._request, self._terminal, self._finished = request, terminal, finished
        model_version = Manifest.load(request.model or SHIPPED).version
        files, skipped = survey(request, terminal)
        self.statuses = Counter(skipped=skipped)
        self.visits = EarlierVisits([one_study(files)] if request.one_study else studies_of(files))
        self.priors = NamedPriors(request, terminal, films_too=True)
        self._out = request.out and OutFolder(request.out)
        self._keys: list[str] = []
        for place, study in enumerate(self.visits.studies):
            earlier = [self._keys[each] for each in self.visits.before(place)]
            settings = VERSION, model_version, request.ignore_orientation, earlier
            self._keys.append(
                key_of(
                    settings, [*(file.input.path for file in study), *request.priors, *filter(None, [request.words])]
                )
            )

    def reports(self) -> Generator[tuple[int, StudyReport], None, None]:
        """Each study's place and report. One that an earlier run finished is not measured again."""
        places = range(len(self._keys))
        to_do = dict.fromkeys(place for place in places if not self._is_done(place))
        if len(to_do) < len(places):
            self._terminal.tell(f"An earlier run finished {len(places) - len(to_do)} of the {len(places)} studies.")
        with closing(self._request.outcomes(map(self._study, to_do), len(to_do))) as made, closing(self.visits):
            for place in self._terminal.progress(places, None, "study"):
                if place in to_do:
                    self._keep(place, outcome := next(made))
                    report, facts = outcome.report, outcome.facts
                else:
                    report = self._finished.report(self._keys[place])
                    facts = facts_of(report.films, [file.header() for file in self.visits.studies[place]])
                self.visits.add(place, facts)
                yield place, report

    def _is_done(self, place: int) -> bool:
        key = self._keys[place]
        return self._finished.is_done(key) and (not self._out or self._out.holds(self._finished.name(key) or ""))

    def _study(self, place: int) -> StudyFiles:
        study = self.visits.studies[place]
        saved = self._out and not all(file.own_result for file in study)
        return StudyFiles(
            tuple(self._request.film(file.input) for file in study),
            self.visits.priors(place, self.priors.fitting(study)),
            Outputs(KINDS, picture=True, pdf=True) if saved else Outputs(),
        )

    def _keep(self, place: int, outcome: Outcome) -> None:
        key, name = self._keys[place], None
        main = self.visits.studies[place][outcome.report.main_film or 0].input
        if self._out:
            name = self._finished.name(key) or self._out.names.claim(main.name)
            self._finished.note(key, name)
            self._out.save(name, outcome.report.to_dict(), outcome)
        if outcome.problem:
            self._terminal.tell(f"{main.source}: No DICOM results: {outcome.problem}")
        # What failed is tried again, since the cause may have been a share that was away.
        if all(film.status != "failed" for film in outcome.report.films):
            self._finished.note(key, name, outcome.report)


def _progress_path(request: Request, table: Path | None) -> Path | None:
    if request.out:
        return request.out / PROGRESS
    return table and table.with_name(f".{table.name}.progress")
