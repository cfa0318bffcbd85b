import json
from datetime import datetime

import numpy as np

from scolio.followup.facts import FilmFacts, StudyFacts
from scolio.followup.rule import compare
from scolio.image.patient import Filing, Patient
from scolio.measurements.anatomy import FilmWarning
from scolio.report.assembly import assemble
from scolio.report.study import StudyReport
from scolio.synthetic.lateral_phantom import random_slopes
from scolio.synthetic.phantom import random_tilts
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


def test_any_series_of_studies_gives_a_consistent_report():
    rng, compared = np.random.default_rng(0), 0
    for _ in range(8):
        tilts, visits = random_tilts(rng, 18), []
        for year in range(2020, 2024):
            study, day = assemble([any_film(rng, tilts) for _ in range(rng.integers(1, 5))], ""), datetime(year, 1, 1)
            filing = Filing(Patient("TEST", "", "20100101"), str(year), day.date())
            visits.append(StudyFacts(filing, tuple(map(FilmFacts, study.films))))
            comparison = compare(visits[-1], visits)
            report = assemble(study.films, "", comparison)
            assert report.films == study.films and 1 <= len(report.impression.splitlines()) <= 6
            assert StudyReport.from_dict(json.loads(json.dumps(report.to_dict(), allow_nan=False))) == report
            for change in comparison.curves if comparison else ():
                compared += 1
                assert not change.possible_progression or max(change.change, change.total_change or 0) >= 5
                assert any(change.text in sentence for sentence in comparison.sentences)
    assert compared > 10
