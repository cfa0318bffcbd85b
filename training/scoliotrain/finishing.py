"""The end of a run: its model folder, the scores of that folder, and its card."""

from collections.abc import Sequence

from scolio.model import Model
from scoliotrain.card import write_card
from scoliotrain.data.film import Film
from scoliotrain.evaluation.report import Report
from scoliotrain.evaluation.running import Scored, score_films, unseen
from scoliotrain.run import Run


def finish(run: Run, validation: Sequence[Film]) -> tuple[Report | None, list[Scored]]:
    """Returns the scores, if there were films to score, and each film's."""
    run.export()
    model = Model(run.out, "cpu")
    results = score_films(model, unseen(model, validation))
    report = Report.of(model.version, results) if results else None
    write_card(run, report)
    if report:
        report.save(run.out / "training" / "scores.json")
    return report, results
