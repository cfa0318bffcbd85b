"""The end of a run: its model folder, the scores of that folder, and its card."""

from collections.abc import Sequence

from scolio.model import Model
from scoliotrain.card import write_card
from scoliotrain.data.film import Film
from scoliotrain.evaluation.report import Report
from scoliotrain.evaluation.running import score_films, unseen
from scoliotrain.run import Run


def finish(run: Run, validation: Sequence[Film]) -> str:
    """Returns what to tell the user."""
    run.export()
    model = Model(run.out, "cpu")
    results = score_films(model, unseen(model, validation))
    report = Report.of(model.version, results) if results else None
    write_card(run, report)
    done = f"Wrote the model {model.version} and its card to {run.out}."
    return f"{report.tables()}\n\n{done}" if report else done
