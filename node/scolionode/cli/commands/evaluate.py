"""`scolionode evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from scolionode.cli.options import model_option, runtime_option
from scolionode.cli.training import FOLDER, NEW_FOLDER, TrainingCommand

if TYPE_CHECKING:
    from scolio.runtime import Choice


@click.command("evaluate", cls=TrainingCommand)
@click.option("--data", multiple=True, required=True, type=FOLDER, metavar="DIR...", help="Folders of labelled films.")
@model_option
@runtime_option
@click.option("--out", type=NEW_FOLDER, help="Also write scores.json, films.csv and the plots here.")
@click.option("--all-films", is_flag=True, help="Score every film that the model did not train on, not only `val`.")
@click.option("--film", "shown", metavar="NAME", help="The file whose angle matrix is plotted, instead of the first.")
@click.option("--against", metavar="MODEL", help="Compare in pairs with this model folder, or with `shipped`, instead.")
def command(
    data: tuple[Path, ...],
    model: Path | None,
    runtime: "Choice",
    out: Path | None,
    all_films: bool,
    shown: str | None,
    against: str | None,
) -> None:
    """Score a model on labelled films that it did not train on."""
    from scolio.report.model import Model
    from scoliotrain.data.check import without_leaks
    from scoliotrain.data.labels import load_folders
    from scoliotrain.errors import warn
    from scoliotrain.evaluate.comparison import compare
    from scoliotrain.evaluate.lateral import lateral_table, score_laterals
    from scoliotrain.evaluate.points import points_table, score_points
    from scoliotrain.evaluate.report import Report, save_films
    from scoliotrain.evaluate.running import score_films, unseen

    if against and out:
        raise click.UsageError("--against only prints its table, so it takes no --out")
    loaded = Model(model, runtime)
    labelled = without_leaks(load_folders(data))
    chosen = [film for film in labelled if all_films or film.split == "val"]
    films = unseen(loaded, chosen)
    if len(films) < len(chosen):
        warn(f"{len(chosen) - len(films)} films are left out, because the model trained on them")
    if others := len(unseen(loaded, labelled)) - len(films):
        warn(f"{others} films that the model has not seen are not in the `val` split; --all-films scores them too")
    if shown and all(film.path.name != Path(shown).name for film in films):
        raise click.BadParameter(f"{shown} is not among the films to score", param_hint="--film")
    if against:
        return click.echo(
            compare(Model(None if against == "shipped" else Path(against), runtime), loaded, films).text()
        )
    if points := score_points(loaded, films):
        click.echo(points_table(points) + "\n")
    results, laterals = score_films(loaded, films), score_laterals(loaded, films)
    if laterals:
        click.echo(lateral_table(laterals) + "\n")
    if (laterals or points) and not results:
        return
    if not results:
        raise click.ClickException("no film to score: give `val` films, or --all-films, that the model has not seen")
    report = Report.of(loaded.version, results)
    click.echo(report.tables())
    if out is None:
        return
    out.mkdir(parents=True, exist_ok=True)
    report.save(out / "scores.json")
    save_films(results, out / "films.csv")

    from scoliotrain.evaluate.plots import plot_agreement, plot_spine

    if any(result.spine for result in results):
        plot_agreement([result.score for result in results], out)
    for result in results:
        if result.spine and Path(shown or result.film.path).name == result.film.path.name:
            return plot_spine(result.spine, result.film.path.name, out / "angle-matrix.png")
    warn("no angle matrix is plotted, because the film was not measured")
