"""The end of a run: its model folder, the scores of that folder, and its card."""

from collections.abc import Sequence

from scolio.report.model import Model
from scoliotrain.data.film import Film
from scoliotrain.errors import TrainingError, warn
from scoliotrain.evaluate.model_card import write_card
from scoliotrain.evaluate.report import Report
from scoliotrain.evaluate.running import Scored, score_films, unseen
from scoliotrain.export.int8 import quantise
from scoliotrain.export.model_folder import write_model
from scoliotrain.train.run import Run


def finish(run: Run, validation: Sequence[Film], *, int8: bool = True) -> tuple[Report | None, list[Scored]]:
    """Returns the scores, if there were films to score, and each film's. They are of the form that a CPU runs."""
    write_model(run)
    if int8:
        try:
            quantise(run.out, run.films)
        except TrainingError as error:
            warn(f"the model computes in floating point, which is slower on a CPU: {error}")
    model = Model(run.out, "cpu")
    results = score_films(model, unseen(model, validation))
    report = Report.of(model.version, results) if results else None
    write_card(run, report)
    if report:
        report.save(run.out / "training" / "scores.json")
    return report, results
