import json
from dataclasses import replace
from datetime import datetime

import numpy as np

from scolio.followup.facts import FilmFacts, StudyFacts
from scolio.image.patient import Filing, Patient
from scolio.measurements.anatomy import FilmWarning
from scolio.report.assembly import assemble, derive
from scolio.report.study import StudyReport
from scolio.synthetic.lateral_phantom import random_slopes
from scolio.synthetic.phantom import random_tilts
from scolionode.outputs.results import FilmImage, draw_report
from tests.measurements.spines import film

POSTURES = [None] * 4 + ["standing", "supine", "bending", "in-brace", "traction"]
WARNINGS = [
    (),
    (),
    (),
    *((FilmWarning(code, "At T5.", ("T5",)),) for code in ("metal", "endplate-unclear", "brace-suspected")),
]


def any_film(rng, tilts):
    start = rng.choice([0, 0, 1, 4, 6])
    options = {
        "posture": POSTURES[rng.integers(len(POSTURES))],
        "warnings": WARNINGS[rng.integers(len(WARNINGS))],
        "part": slice(start, rng.choice([18, 18, start + 12])),
        "side": rng.choice(["left", "left", None]),
        "sacrum": rng.choice([0, None]),
    }
    if rng.random() < 0.15:
        return film(random_slopes(rng)[:18], "lateral", **options)
    lean = rng.choice([-18, 18]) * (options["posture"] == "bending")
    return film(np.roll(tilts, rng.choice([0, 0, 1])) * rng.uniform(0.3, 1.4) + rng.normal(lean, 1.5, 18), **options)


def approved(facts):
    return replace(facts, person=replace(facts.model, reviewed=True))


def test_any_series_of_studies_gives_a_consistent_report():
    rng, compared = np.random.default_rng(0), 0
    for _ in range(8):
        tilts, visits = random_tilts(rng, 18), []
        for year in range(2020, 2024):
            study, day = assemble([any_film(rng, tilts) for _ in range(rng.integers(1, 5))], ""), datetime(year, 1, 1)
            filing = Filing(Patient("TEST", "", "20100101"), str(year), day.date())
            visits.append(StudyFacts(filing, tuple(map(FilmFacts, study.films))))
            report = derive(visits[-1], visits)
            assert 1 <= len(report.impression.splitlines()) <= 5
            assert StudyReport.from_dict(json.loads(json.dumps(report.to_dict(), allow_nan=False))) == report
            signed = [replace(each, films=tuple(map(approved, each.films))) for each in visits]
            again = derive(signed[-1], signed)
            assert (again.impression, again.findings) == (report.impression, report.findings)
            assert again.measurements == report.measurements
            assert draw_report(report, [FilmImage()] * len(report.films)).height >= 620
            for change in report.comparison.curves if report.comparison else ():
                compared += 1
                assert not change.possible_progression or max(change.change, change.total_change or 0) >= 5
                assert any(change.text in sentence for sentence in report.comparison.sentences)
    assert compared > 10
