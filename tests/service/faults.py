"""The fault run: DCMTK sends films to `scolionode serve`, which is killed again and again, and the PACS goes away.

    python -m tests.service.faults --films 2000 --kills 200

Films come as whole studies, and a reviewer approves some of them on the page meanwhile. A process that is killed
every ten films cannot show a leak, so `--kills 0` measures the memory.
"""

import os
import random
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from tests import isolation

if __name__ == "__main__":
    isolation.enter()

import click
import numpy as np
import psutil
import requests
from pydicom.uid import generate_uid

from scolio.synthetic.phantom import draw_phantom
from scolionode.store import Spool
from tests.films import dx
from tests.needs import program
from tests.nodes import archive, has_ended, serve, settings
from tests.servers import free_port, wait_for
from tests.service.fault_verdict import FAULTS, Copy, Film, judge, subject_of
from tests.web.sites import PASSWORD, Client

SENDERS = 8
_TILTS = np.array([-2, -5, -2, 7, 15, 12, 6, -1, -8, -14, -17, -14, -7, 1, 7, 10, 5])
_SPINES = (0.7, 1, 1.3)
_PATIENCE_SECONDS = 600


def _films(folder, count, study_size):
    """Each study is of its own patient, and each film shows another spine than the one before it."""
    spines = [draw_phantom(_TILTS * scale, rows=900).pixels for scale in _SPINES]
    for number in range(count):
        spine, name = number % len(spines), f"TEST-{number // study_size}"
        subject = {"PatientID": name, "PatientName": f"{name}^PHANTOM", "AccessionNumber": name}
        film = dx(spines[spine], StudyInstanceUID=generate_uid(entropy_srcs=[name]), **subject)
        film.save_as(path := folder / f"{number}.dcm", enforce_file_format=True)
        yield Film(path, film.SOPInstanceUID, subject_of(film), spine)


class Site:
    """A node, its PACS, and what both have said."""

    def __init__(self, folder, study_size):
        self._folder, self._pacs_port = folder, free_port()
        keys = {
            "sources": [{"ae_title": f"UNIT{number}"} for number in range(SENDERS)],
            "retention": {"days": 0, "review_days": 0},
            "web": {"port": free_port(), "users": [{"name": "admin", "password": PASSWORD}]},
        }
        whole = {"studies": {"quiet_seconds": 1}} if study_size > 1 else {}
        self._settings = settings(folder, self._pacs_port, **keys, **whole)
        self._reported, self._answered, self._reading = {}, {}, threading.Lock()
        self._pacs, self.copies, self.failed_sends = ExitStack(), [], []
        self.over = False
        self.node = serve(folder, self._settings)
        self._log = (folder / "node.log").open()
        self.steps, self._last_job = 0, Counter()
        self.start_pacs()

    def close(self):
        self.over = True
        self.node.kill()
        self.node.wait()
        self.stop_pacs()
        self._log.close()

    def start_pacs(self):
        self._pacs.enter_context(archive(self._pacs_port, status=self._note))

    def stop_pacs(self):
        self._pacs.close()

    def send(self, film, sender):
        """As a PACS does: again and again, until the answer is Success."""
        address = ["127.0.0.1", str(self._settings["listen"]["port"])]
        command = [program("storescu"), "-v", "-R", "-aet", f"UNIT{sender}", "-aec", "SCOLIO", *address, film.path]
        while not self.over:
            said = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
            if "Received Store Response (Success)" in said:
                return
            if "Association Accepted" in said:
                self.failed_sends.append(film)
            self.wait(self._listening)

    def review(self, share):
        """Approves the newest revision of some of the reported studies. One that is cut off is tried again."""
        self.read_log()
        for study, revision in list(self._reported.items()):
            if random.Random(study).random() < share and (study, revision) not in self._answered:
                with suppress(requests.RequestException, TypeError):  # The page has no token after a restart.
                    self._approve(study, revision)

    def _approve(self, study, revision):
        with Client(f"http://127.0.0.1:{self._settings['web']['port']}") as page:
            page.sign_in()
            token = {"X-Token": page.token()}
            answer = page.post(f"/studies/{study}/approve", json={"based_on": revision}, headers=token)
        # A session does not outlive its node.
        if answer.status_code in (200, 409) and not answer.history:
            self._answered[study, revision] = answer.ok

    def record(self):
        """The revisions and the acknowledged reviews, as `judge` takes them."""
        with closing(Spool(self._folder / "spool")) as spool:
            studies = {number: spool.study(number) for number in {job.study for job in spool.jobs(limit=10**9)}}
            revisions = {
                study.study_uid: [
                    {each.sop_instance_uid for each in spool.revision(study.id, number + 1).results}
                    for number in range(study.revision)
                ]
                for study in studies.values()
            }
            reviews = [
                (studies[study].study_uid, {film.uid for film in spool.report(study, revision).films})
                for (study, revision), approved in self._answered.items()
                if approved
            ]
        return revisions, reviews

    def kill(self, *, with_workers):
        """Restarts the node at once, and returns the processes that must now end by themselves."""
        old, workers = self.node, psutil.Process(self.node.pid).children()
        assert old.poll() is None, "the node has ended by itself"
        if with_workers:
            os.killpg(old.pid, signal.SIGKILL)
        else:
            old.kill()
        self.node = serve(self._folder, self._settings)
        old.wait()
        return workers

    def backlog(self):
        self.read_log()
        return self._last_job["received"] - self._last_job["measured"]

    def read_log(self):
        """Returns how many steps of jobs have been logged so far."""
        with self._reading:
            lines = self._log.read()
            for job, step in re.findall(r"Job (\d+): (\w+)", lines):
                self._last_job[step] = max(self._last_job[step], int(job))
                self.steps += 1
            for study, revision in re.findall(r"Study (\d+): revision (\d+) by a model", lines):
                self._reported[int(study)] = int(revision)
        return self.steps

    def wait(self, condition, pause=0.25):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (self.over or condition()):
            assert time.monotonic() < deadline, f"the node is stuck:\n{(self._folder / 'node.log').read_text()[-2000:]}"
            time.sleep(pause)

    def settle(self):
        """Waits until nothing is left to do. Before now the spool is not opened: that would recover it for the node."""
        self.wait(lambda: self.backlog() <= 1)
        spool = Spool(self._folder / "spool")
        self.wait(lambda: not (spool.waiting()[0] or spool.unreported() or spool.next_delivery("PACS")))
        spool.close()

    def resources(self):
        node = psutil.Process(self.node.pid)
        (worker,) = node.children()
        megabytes = [round(each.memory_info().rss / 2**20) for each in (node, worker)]
        return {"node MB": megabytes[0], "worker MB": megabytes[1], "open files": node.num_fds() + worker.num_fds()}

    def _listening(self):
        with suppress(psutil.Error):
            return any(each.status == "LISTEN" for each in psutil.Process(self.node.pid).net_connections("tcp4"))

    def _note(self, result):
        self.copies.append(Copy.of(result))
        result.clear()
        return 0


def run(folder, count, kills, seed, study_size=1, reviewed=0.0):
    """Sends the films in rounds, with one kill in each, and returns the figures. With no kills, there is no outage."""
    rng, films, figures = random.Random(seed), list(_films(folder, count, study_size)), {}
    rounds = kills or 10
    down = rng.randrange((rounds + 1) // 2) if kills else None
    site, orphans = Site(folder, study_size), []
    with ThreadPoolExecutor(SENDERS) as senders, ThreadPoolExecutor(1) as reviewer, ExitStack() as stack:
        stack.callback(site.close)
        sends, reviews = [], []
        for number in range(rounds):
            batch = films[number * count // rounds : (number + 1) * count // rounds]
            site.wait(lambda batch=batch: site.backlog() <= len(batch))
            if number == down:
                site.stop_pacs()
            # Each film logs two steps even with the PACS away, so this moment always comes.
            moment = site.read_log() + rng.randrange(1, 2 * len(batch))
            sends += [senders.submit(site.send, film, index % SENDERS) for index, film in enumerate(batch)]
            if kills:
                site.wait(lambda moment=moment: site.read_log() >= moment, pause=0.02)
            reviews.append(reviewer.submit(site.review, reviewed))
            if kills:
                time.sleep(rng.random() ** 3)
                if down is not None and number == down + rounds // 5:
                    site.start_pacs()
                orphans += site.kill(with_workers=rng.random() < 0.5)
            site.wait(lambda sends=sends: all(each.done() for each in sends))
            if not kills and number in (0, rounds - 1):
                site.settle()
                figures[f"at film {len(sends)}"] = site.resources()
        for each in [*sends, *reviews]:
            each.result()
        site.settle()
        site.review(reviewed)
        site.settle()
        wait_for(lambda: all(map(has_ended, orphans)))
        site.node.terminate()
        assert site.node.wait() == 0
    left = [path for name in ("incoming", "films", "results") for path in (folder / "spool" / name).iterdir()]
    figures |= {"transfers cut off": len(site.failed_sends), "files left": len(left)}
    return judge(films, site.copies, *site.record()) | figures


@click.command()
@click.option("--films", default=500, show_default=True)
@click.option("--kills", default=[50, 0], multiple=True, show_default=True, help="One pass for each.")
@click.option("--study-size", default=3, show_default=True, help="Films in a study. With 1, none are gathered.")
@click.option("--reviewed", default=0.3, show_default=True, help="The share of the studies that are approved.")
@click.option("--seed", default=0, show_default=True)
def main(films, kills, study_size, reviewed, seed):
    for each in kills:
        with tempfile.TemporaryDirectory() as folder:
            figures = run(Path(folder), films, each, seed, study_size, reviewed)
        click.echo(f"{films} films in studies of {study_size}, {SENDERS} senders, {each} kills, seed {seed}")
        for name, value in figures.items():
            click.echo(f"  {name}: {value}")
        if any(figures[name] for name in FAULTS):
            raise SystemExit(1)


if __name__ == "__main__":
    main()
