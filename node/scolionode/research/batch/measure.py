"""One call of `measure`: each file is a study of its own."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace

from scolio.report.study import LoneFilmReport
from scolionode.dicom.identity import KINDS
from scolionode.engine.tasks import Outcome, Outputs, StudyFiles
from scolionode.research.batch.inputs import Input
from scolionode.research.batch.out_folder import OutFolder
from scolionode.research.batch.priors import NamedPriors
from scolionode.research.batch.request import BatchSummary, Request
from scolionode.research.batch.survey import survey
from scolionode.research.batch.terminal import Terminal
from scolionode.research.errors import CallError
from scolionode.research.file_names import Names, unused
from scolionode.research.tables import film_table
from scolionode.research.tables.csv_file import CsvFile


def measure_all(request: Request, terminal: Terminal, show: Callable[[LoneFilmReport], None]) -> BatchSummary:
    """`show` gets each film as soon as it is measured."""
    with ExitStack() as stack:
        outputs, priors = _Outputs(request, terminal, stack), NamedPriors(request, terminal, films_too=False)
        files, skipped = survey(request, terminal)
        statuses = Counter(skipped=skipped)
        wanted = Outputs(KINDS if request.out else (), picture=bool(request.out), radiographs=bool(request.coco))
        studies = (
            StudyFiles((request.film(file.input),), priors.fitting((file,)), Outputs() if file.own_result else wanted)
            for file in files
        )
        made = stack.enter_context(closing(request.outcomes(studies, len(files))))
        for file, outcome in zip(terminal.progress(files, None, "file"), made, strict=True):
            priors.object_to((file,), outcome.report)
            show(film := LoneFilmReport.of(outcome.report))
            outputs.add(file.input, film, outcome)
            statuses[film.status] += 1
    if outputs.table:
        terminal.tell(f"Wrote {outputs.table.path}.")
    return BatchSummary(statuses, priors.wrong)


class _Outputs:
    def __init__(self, request: Request, terminal: Terminal, stack: ExitStack) -> None:
        self._terminal, self._out = terminal, request.out and OutFolder(request.out)
        self.table = CsvFile(unused(path), film_table.COLUMNS) if (path := request.csv_path()) else None
        self._keypoints, self._picture_names = None, Names()
        if request.coco:
            # Imported for this option only, since it loads OpenCV.
            from scolio.landmarks.coco import Keypoints

            if (request.coco / "annotations").exists():
                message = "it already holds annotations, which may be someone's corrections; give a new folder"
                raise CallError(message, "--coco")
            keypoints = self._keypoints = Keypoints(request.coco)
            # Empty annotations would bar the folder to the corrected call.
            stack.callback(lambda: keypoints.pictures and keypoints.save())

    def add(self, file: Input, film: LoneFilmReport, outcome: Outcome) -> None:
        if self.table:
            self.table.add([film_table.row_of(film, outcome.headers[0] if film.frame else None)])
        if self._out:
            kept = outcome if film.frame else replace(outcome, results=(), picture=b"", problem=None)
            self._out.save(self._out.names.claim(file.name), film.to_dict(), kept)
            if kept.problem:
                self._terminal.tell(f"{file.source}: No DICOM results: {kept.problem}")
        if self._keypoints and film.frame and (radiograph := outcome.radiographs[0]):
            # Training counts levels up from L5, and reads the original as it is stored, not as it was put right.
            counted = film.view == "frontal" and film.whole and film.vertebrae[-1].level == "L5"
            fits = counted and not (film.frame.turns or film.frame.negative)
            spine = film.landmarks().spine if fits else None
            self._keypoints.add(self._picture_names.claim(file.name), radiograph, spine)
