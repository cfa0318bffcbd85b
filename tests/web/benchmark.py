"""Times the editor of a real node: opening a study, and going on to the next with one key.

`python -m tests.web.benchmark [STUDIES]`. Each study has a frontal film of 22 MB. The targets are 1.5 s to open one,
and 0.5 s from the key to the next study on screen.
"""

import os
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

from tests.films import dx, phantom
from tests.needs import program
from tests.nodes import archive, finished, running_node
from tests.web.browsing import signed_in
from tests.web.sites import web

LOOK_MS = 1000
"""After the next film has come."""
ON_SCREEN = """(last) => new Promise((done) => {
  const shown = () => location.pathname !== last && document.querySelector("#editor[data-loaded]");
  const check = () => shown() && (observer.disconnect(), requestAnimationFrame(() => done(performance.now())));
  const observer = new MutationObserver(check);
  observer.observe(document, { subtree: true, attributeFilter: ["data-loaded"] });
  check();
})"""
"""The time at which the frame after the one that drew the films begins."""
FETCHED_AHEAD = """(count) => performance.getEntriesByType("resource")
  .filter(({ name }) => name.includes("/pixels"))[count]?.responseEnd"""
NOTE_KEYS = "addEventListener('keydown', (event) => (window.pressed = event.timeStamp), { capture: true })"


def open_times(page, study):
    for _ in range(5):
        page.goto(f"/studies/{study}/review", wait_until="commit")
        yield page.evaluate(ON_SCREEN, "")
        wait_for_next_film(page, 1)


def wait_for_next_film(page, count):
    while not (when := page.evaluate(FETCHED_AHEAD, count)):
        page.wait_for_timeout(50)
    return when


def next_times(page, count):
    """For each approval, until the next study is on screen, and until the one after that has been fetched."""
    page.evaluate(NOTE_KEYS)
    for number in range(2, count):
        page.wait_for_timeout(LOOK_MS)
        last = page.evaluate("location.pathname")
        page.keyboard.press("a")
        shown, ready = page.evaluate(ON_SCREEN, last), wait_for_next_film(page, number)
        yield np.subtract([shown, ready], page.evaluate("pressed"))


def main(count=11):
    pixels = cv2.resize(phantom().pixels, (2200, 5000))
    with (
        tempfile.TemporaryDirectory() as folder,
        archive() as pacs,
        running_node(Path(folder), pacs.port, web=web()) as node,
        sync_playwright() as playwright,
    ):
        first, *_ = [finished(node, dx(pixels, PatientID=f"TEST-{number}")) for number in range(count)]
        node.wait_idle()
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        with signed_in(browser, f"http://127.0.0.1:{node.config.web.port}", "reviewer") as page:
            print(f"A study opens in {np.median(list(open_times(page, first.study))):.0f} ms, as the median of 5")
            shown, ready = np.transpose(list(next_times(page, count)))
    print(f"The next is on screen after {np.median(shown):.0f} ms, and {max(shown):.0f} ms at worst, of {len(shown)}")
    print(f"The one after it has been fetched {np.median(ready):.0f} ms after the key")
    print(f"The machine's load was {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
