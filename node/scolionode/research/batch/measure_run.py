"""One call of `measure`, from its paths to its exit status."""

import json
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import replace

import click

from scolio.report.study import LoneFilmReport
from scolionode.dicom.identity import KINDS
from scolionode.engine.tasks import Outcome, Outputs, StudyFiles
from scolionode.research.batch import film_table
from scolionode.research.batch.csv_file import CsvFile, csv_path
from scolionode.research.batch.inputs import Names, unused
from scolionode.research.batch.priors import NamedPriors
from scolionode.research.batch.request import Request
from scolionode.research.batch.saving import Saver
from scolionode.research.batch.survey import Entry, survey
from scolionode.research.batch.terminal import progress, show, shown, sum_up, tell
from scolionode.research.batch.text import as_text
from scolionode.research.batch.workers import command_run, film_of, outcomes


def measure_all(request: Request) -> int:
    """The exit status."""
    with command_run(), ExitStack() as stack:
        outputs, priors = _Outputs(request, stack), NamedPriors(request, films_too=False)
        entries, passed_over = survey(request)
        statuses = Counter({"passed over": passed_over})
        wanted = Outputs(KINDS if request.out else (), picture=bool(request.out), radiographs=bool(request.coco))
        studies = (
            StudyFiles((film_of(entry, request),), priors.fitting((entry,)), Outputs() if entry.own_result else wanted)
            for entry in entries
        )
        made = stack.enter_context(closing(outcomes(request, studies, len(entries))))
        for entry, outcome in zip(progress(entries, None, "file"), made, strict=True):
            priors.object_to((entry,), outcome.report)
            statuses[outputs.add(entry, outcome)] += 1
    sum_up(statuses, [outputs.table and outputs.table.path], as_json=request.as_json)
    return 2 if priors.wrong else int(statuses["failed"] > 0)


class _Outputs:
    def __init__(self, request: Request, stack: ExitStack) -> None:
        self._as_json = request.as_json
        self._saver = request.out and Saver(request.out)
        self.table = CsvFile(unused(path), film_table.COLUMNS) if (path := csv_path(request)) else None
        self._keypoints, self._picture_names = None, Names()
        if request.coco:
            # Imported for this option only, since it loads OpenCV.
            from scolio.landmarks.coco import Keypoints

            if (request.coco / "annotations").exists():
                message = "it already holds annotations, which may be someone's corrections; give a new folder"
                raise click.BadParameter(message, param_hint="--coco")
            keypoints = self._keypoints = Keypoints(request.coco)
            # Empty annotations would bar the folder to the corrected call.
            stack.callback(lambda: keypoints.pictures and keypoints.save())

    def add(self, entry: Entry, outcome: Outcome) -> str:
        """Returns the film's status."""
        film = LoneFilmReport.of(outcome.report)
        line = film.to_dict()
        show(json.dumps(line) if self._as_json else f"{shown(entry.input.source)}: {as_text(film)}")
        if self.table:
            self.table.add([film_table.row_of(film, outcome.headers[0] if film.frame else None)])
        if self._saver:
            kept = outcome if film.frame else replace(outcome, results=(), picture=b"", problem=None)
            self._saver.save(self._saver.names.claim(entry.input.name), line, kept)
            if kept.problem:
                tell(f"{entry.input.source}: No DICOM results: {kept.problem}")
        if self._keypoints and film.frame and (radiograph := outcome.radiographs[0]):
            # Training reads the original as it is stored, so labels for a picture that was put right would not fit.
            fits = film.view == "frontal" and film.whole and not (film.frame.turns or film.frame.negative)
            spine = film.landmarks().spine if fits else None
            self._keypoints.add(self._picture_names.claim(entry.input.name), radiograph, spine)
        return film.status
