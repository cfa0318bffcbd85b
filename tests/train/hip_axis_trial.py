"""Shows that reviews teach a node a new point: `python -m tests.train.hip_axis_trial DIR [REVIEWS]`.

A real node measures drawn lateral films, and their femoral heads are placed and signed in Chromium. After
`scolionode retrain`, the node runs the new model on films that nobody reviews.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from scolio.image.reading import read
from scolio.measurements.film import Frame
from scolio.measurements.measure_film import measure_film
from scolio.synthetic.lateral_phantom import draw_lateral_phantom, random_slopes
from scolionode.dicom.private_block import read_study
from scolionode.store import reading
from tests.films import dx
from tests.needs import program
from tests.nodes import archive, finished, running_node, settings
from tests.web.browsing import signed_in
from tests.web.reviewing import Hands
from tests.web.sites import web

FIRST_SEED, LATER_FILMS = 200, 10


def drawn(seed):
    """A new patient's film, and its true landmarks."""
    front, orientation = ("left", ["P", "F"]) if seed % 2 else ("right", ["A", "F"])
    phantom = draw_lateral_phantom(random_slopes(np.random.default_rng(seed)), seed, rows=900, front=front)
    film = dx(phantom.pixels, PatientID=f"TEST-{seed}", PatientOrientation=orientation, ViewPosition="LL")
    return film, phantom.landmarks


def review(node, seeds):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        with signed_in(browser, f"http://127.0.0.1:{node.config.web.port}", "reviewer") as page:
            for film, truth in map(drawn, seeds):
                hands = Hands(page, reading.study(node.store, finished(node, film).study))
                hands.button("Femoral heads")
                for shift in (-8, 8):
                    hands.click(truth.points["hip-axis"] + (shift, 0))
                hands.approve()


def incidence_misses(node, pacs, seeds):
    for film, truth in map(drawn, seeds):
        finished(node, film)
        if found := read_study(pacs.results(film)["sr"]).films[0].measurement("pelvic-incidence"):
            yield abs(found.value - measure_film(truth, Frame.of(read(film))).measurement("pelvic-incidence").value)


def main(folder, reviews=50):
    folder, later = Path(folder), FIRST_SEED + int(reviews)
    folder.mkdir()
    with archive() as pacs:
        with running_node(folder, pacs.port, web=web()) as node:
            review(node, range(FIRST_SEED, later))
            (folder / "node.yaml").write_text(json.dumps(settings(folder.resolve(), pacs.port)))
            subprocess.run([sys.executable, "-m", "scolionode", "retrain", "--out", "model"], cwd=folder, check=True)
        with running_node(folder, pacs.port, model=str(folder / "model")) as node:
            misses = list(incidence_misses(node, pacs, range(later, later + LATER_FILMS)))
    print(f"With no reviewer, {len(misses)} of {LATER_FILMS} later reports have a pelvic incidence.")
    if misses:
        print(f"It is {np.mean(misses):.1f} deg off on average, and {max(misses):.1f} at most.")


if __name__ == "__main__":
    main(*sys.argv[1:])
