"""Compares models in pairs on the same films: `python -m tools.compare_models MODEL... --data DIR`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from scolio.report.model import Model
from scolionode.cli.training import FOLDER
from scoliotrain.data.splits import load_splits
from scoliotrain.evaluate.metrics import Estimate, differences, summarise
from scoliotrain.evaluate.running import Scored, score_films, unseen
from scoliotrain.evaluate.tables import markdown

_COLUMNS = {
    "endplate_mae_levels_right": ("Endplate MAE with levels right, deg", 2),
    "mmae": ("MMAE, deg", 2),
    "levels_off": ("Levels off, %", 1),
    "cdr": ("CDR, %", 1),
    "fdr": ("FDR, %", 1),
    "r_vwi": ("r, VWI", 2),
}
"""Each metric's title and decimals."""


def paired_table(results: Mapping[str, Sequence[Scored]]) -> str:
    """A row for each model. Brackets hold the 95% interval of its difference from the first; bold, if without 0."""
    first = next(iter(results.values()))
    cases, base = [f"{each.film.folder}/{each.film.case}" for each in first], [each.score for each in first]
    rows = [["Model", "Measured", *(title for title, _ in _COLUMNS.values())]]
    for name, own in results.items():
        scores = [each.score for each in own]
        values, changes = summarise(scores, cases), {} if own is first else differences(scores, base, cases)
        cells = (_cell(values[key], changes.get(key), digits) for key, (_, digits) in _COLUMNS.items())
        rows.append([name, str(sum(score.found is not None for score in scores)), *cells])
    return markdown(rows)


def _cell(value: Estimate | None, change: Estimate | None, digits: int) -> str:
    text = f"{value.value:.{digits}f}" if value else "-"
    if change is None:
        return text
    text = f"**{text}**" if change.low > 0 or change.high < 0 else text
    return f"{text} ({change.low:+.{digits}f} to {change.high:+.{digits}f})"


@click.command()
@click.argument("folders", nargs=-1, required=True, type=FOLDER, metavar="MODEL...")
@click.option("--data", multiple=True, required=True, type=FOLDER, help="Given once for each folder.")
def main(folders: Sequence[Path], data: Sequence[Path]) -> None:
    """Scores each MODEL on the frontal validation films that none of them trained on."""
    models = {str(folder): Model(folder, "cpu") for folder in folders}
    films = [film for film in load_splits(data, any_film=True).val if film.view == "frontal"]
    for model in models.values():
        films = unseen(model, films)
    if not films:
        raise click.ClickException("no frontal validation film is new to all of these models")
    click.echo(paired_table({name: score_films(model, films) for name, model in models.items()}))


if __name__ == "__main__":
    main()
