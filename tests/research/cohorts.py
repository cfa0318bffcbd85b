"""The tables of visits of known shape. No network runs."""

import csv
from contextlib import closing
from types import SimpleNamespace

from scolio.report.assembly import derive
from scolionode.research.patients import place_visits
from scolionode.research.tables.aliases import Aliases
from scolionode.research.tables.study import ReportedStudy
from scolionode.research.tables.writer import Tables


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def tables(folder, studies, key=None):
    """`studies` are facts, with each patient's in the order of their days."""
    paths = folder / "measurements.csv", folder / "visits.csv"
    placed = place_visits([study.filing for study in studies], [""] * len(studies))
    with closing(Tables(*paths, key and Aliases(key))) as written:
        for number, (study, visit) in enumerate(zip(studies, placed, strict=True)):
            units = ["ROOM 1"] * len(study.films)
            written.add(ReportedStudy(derive(study, studies), study.filing, f"ACC-{number}", units), visit)
        remarks = "\n".join(written.finish())
    return SimpleNamespace(paths=paths, measurements=rows(paths[0]), visits=rows(paths[1]), remarks=remarks)
