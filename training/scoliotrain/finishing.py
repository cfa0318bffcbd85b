"""The end of a run: its model folder, calibrated and scored, and its card."""

from collections.abc import Sequence

from scolio.report.model import Model
from scoliotrain.data.labelled_film import LabelledFilm
from scoliotrain.errors import TrainingError, warn
from scoliotrain.evaluate.calibration import calibrate
from scoliotrain.evaluate.model_card import write_card
from scoliotrain.evaluate.report import Report
from scoliotrain.evaluate.running import Scored, score_films, unseen
from scoliotrain.export.int8 import quantise
from scoliotrain.export.model_folder import write_model
from scoliotrain.train.run import Run


def finish(run: Run, validation: Sequence[LabelledFilm], *, int8: bool = True) -> tuple[Report | None, list[Scored]]:
    """Returns the scores, if there were films to score, and each film's. They are of the form that a CPU runs."""
    changed = write_model(run)
    if int8 and changed:
        try:
            quantise(run.out, run.films, changed)
        except TrainingError as error:
            warn(f"the model computes in floating point, which is slower on a CPU: {error}")
    model = Model(run.out, "cpu")
    films = unseen(model, validation)
    manifest, calibration = calibrate(model, films, changed)
    manifest.save(run.out)
    model = Model(run.out, "cpu")
    results = score_films(model, films)
    report = Report.of(model.version, results) if results else None
    write_card(run, report, calibration)
    if report:
        report.save(run.out / "training" / "scores.json")
    return report, results
