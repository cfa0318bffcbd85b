"""The fault run: DCMTK sends films to nodes that are killed or frozen again and again, and the PACS goes away.

    python -m tests.service.faults --films 200 --kills 20
    python -m tests.service.faults --quick --films 10000 --kills 1000
    python -m tests.service.faults --quick --films 2000 --kills 200 --nodes 3

Films come as whole studies, and a reviewer approves some of them on the page meanwhile. Several nodes share a
PostgreSQL server, which crashes five times. A process that is killed every ten films cannot show a leak, so
`--kills 0` measures the memory.
"""

import json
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
from scolionode.config.schema import Config
from scolionode.store import jobs, publishing, reading
from scolionode.store.opening import open_store
from tests.films import dx
from tests.needs import program
from tests.nodes import archive, has_ended, serve, settings
from tests.servers import free_port, wait_for
from tests.service import drawn
from tests.service.fault_verdict import FAULTS, Copy, Film, Kept, judge, subject_of
from tests.stores import postgresql
from tests.web.sites import PASSWORD, Client

SENDERS = 8
_TILTS = np.array([-2, -5, -2, 7, 15, 12, 6, -1, -8, -14, -17, -14, -7, 1, 7, 10, 5])
_SPINES = (0.7, 1, 1.3)
_PATIENCE_SECONDS = 600
_QUICK_LEASE_SECONDS = 2
"""So that a freeze of a few seconds outlasts it."""
_DATABASE_CRASHES = 5


def _films(folder, count, study_size, quick):
    """Each study is of its own patient, and each film shows another spine than the one before it."""
    spines = [] if quick else [draw_phantom(_TILTS * scale, rows=900).pixels for scale in _SPINES]
    for number in range(count):
        spine, name = number % len(_SPINES), f"TEST-{number // study_size}"
        header = {"PatientID": name, "PatientName": f"{name}^PHANTOM", "AccessionNumber": name}
        header["StudyInstanceUID"] = generate_uid(entropy_srcs=[name])
        film = drawn.film(round(32 * _SPINES[spine]), **header) if quick else dx(spines[spine], **header)
        film.save_as(path := folder / f"{number}.dcm", enforce_file_format=True)
        yield Film(path, film.SOPInstanceUID, subject_of(film), spine)


class Site:
    """Its nodes, its PACS, and what they have said."""

    def __init__(self, folder, nodes, quick, shared):
        self._folder, self._pacs_port, self._quick = folder, free_port(), quick
        user = {"name": "admin", "password": PASSWORD, "role": "admin", "full_name": "Test Reviewer"}
        keys = {
            "sources": [{"ae_title": f"UNIT{number}"} for number in range(SENDERS)],
            "retention": {"days": 0, "review_days": 0},
            "studies": {"quiet_seconds": 1},
        }
        self._settings = [
            settings(folder / str(node), self._pacs_port, web={"port": free_port(), "users": [user]}, **keys, **shared)
            for node in range(nodes)
        ]
        self._reported, self._answered, self._reading = {}, {}, threading.Lock()
        self._pacs, self.copies, self.failed_sends, self._page = ExitStack(), [], [], None
        self.over, self.frozen = False, set()
        self.nodes = [self._start(node) for node in range(nodes)]
        self._log = (folder / "node.log").open("a+")
        self._log.seek(0)
        self.steps, self._last_job = 0, Counter()
        self.start_pacs()

    def close(self):
        self.over = True
        for node in self.nodes:
            node.kill()
            node.wait()
        self.stop_pacs()
        self._log.close()

    def start_pacs(self):
        kinds = ("sr", "capture", "gsps", "rejection-note")
        self._pacs.enter_context(archive(self._pacs_port, kinds, status=self._note))

    def stop_pacs(self):
        self._pacs.close()

    def send(self, film, sender):
        """As a PACS does behind a load balancer: again and again, until the answer is Success."""
        while not self.over:
            address = ["127.0.0.1", str(self._any_node()["listen"]["port"])]
            command = [program("storescu"), "-v", "-R", "-aet", f"UNIT{sender}", "-aec", "SCOLIO", *address, film.path]
            said = subprocess.run(
                command,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                env=os.environ | {"TCP_NODELAY": "1"},
            ).stdout
            if "Received Store Response (Success)" in said:
                return
            if "Association Accepted" in said:
                self.failed_sends.append(film)
            time.sleep(0.5)

    def review(self, share):
        """Approves the newest revision of some of the reported studies. One that is cut off is tried again."""
        self.read_log()
        for study, revision in list(self._reported.items()):
            if (study, revision) in self._answered or random.Random(study).random() >= share:
                del self._reported[study]
                continue
            try:
                self._approve(study, revision)
            except (requests.RequestException, TypeError):  # The node is away, or its page has no token.
                self._page = None
                return

    def _approve(self, study, revision):
        if self._page is None:
            page = Client(f"http://127.0.0.1:{self._any_node()['web']['port']}")
            page.sign_in()
            self._page = page, {"X-Token": page.token()}
        page, token = self._page
        answer = page.post(f"/studies/{study}/approve", json={"based_on": revision}, headers=token)
        if answer.status_code not in (200, 409) or answer.history:
            raise requests.RequestException
        self._answered[study, revision] = answer.ok

    def record(self):
        """What the store has of each study, and the acknowledged reviews, as `judge` takes them."""
        with closing(self._store()) as store:
            kept, uids = {}, {}
            for study, _ in list(reading.standing_reports(store)):
                made = [
                    {each.sop_instance_uid for each in revision.results}
                    for revision in reading.history(store, study.id)
                ]
                films = {film.facts.model.uid for film in reading.snapshot(store, study.id).films}
                kept[study.filing.study_uid], uids[study.id] = (
                    Kept(made[::-1], films if study.outdated else set()),
                    study.filing.study_uid,
                )
            reviews = [
                (uids[study], {film.uid for film in reading.revision(store, study, revision).report.films})
                for (study, revision), approved in self._answered.items()
                if approved
            ]
        return kept, reviews

    def kill(self, number, *, with_workers):
        """Restarts a node at once, and returns the processes that must now end by themselves."""
        old = self.nodes[number]
        assert old.poll() is None or len(self.nodes) > 1, "the node has ended by itself"
        workers = []
        with suppress(psutil.Error, ProcessLookupError):
            workers = psutil.Process(old.pid).children()
            if with_workers:
                os.killpg(old.pid, signal.SIGKILL)
        old.kill()
        self.nodes[number] = self._start(number)
        old.wait()
        return workers

    def freeze(self, number, seconds):
        def wake(pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
            self.frozen.discard(number)

        self.frozen.add(number)
        with suppress(ProcessLookupError):
            os.kill(self.nodes[number].pid, signal.SIGSTOP)
        threading.Timer(seconds, wake, [self.nodes[number].pid]).start()

    def revive(self):
        """As a service manager does: a node that starts while its database is away ends at once."""
        for number, node in enumerate(self.nodes):
            if len(self.nodes) > 1 and node.poll() is not None:
                self.nodes[number] = self._start(number)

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

    def wait(self, condition, pause=0.1):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, f"the node is stuck:\n{(self._folder / 'node.log').read_text()[-2000:]}"
            self.revive()
            time.sleep(pause)

    def settle(self):
        """Waits until nothing is left to do, and the films and results have expired. Counts the files that are left."""
        self.wait(lambda: not self.frozen and self.backlog() <= 1)
        with closing(self._store()) as store:
            self.wait(
                lambda: (
                    publishing.at_rest(store, ["PACS"]) and not any(job.file for job in jobs.listed(store, limit=20))
                ),
                0.5,
            )
            return sum(1 for _ in store.storage.listing())

    def resources(self):
        node = psutil.Process(self.nodes[0].pid)
        everyone = [node, *node.children()]
        return {
            "MB": [round(each.memory_info().rss / 2**20) for each in everyone],
            "open files": sum(each.num_fds() for each in everyone),
        }

    def _start(self, number):
        if not self._quick:
            return serve(self._folder, self._settings[number])
        from tests.service.quick_node import QuickNode

        (config := self._folder / f"node-{number}.yaml").write_text(json.dumps(self._settings[number]))
        return QuickNode(config, self._folder / "node.log", lease_seconds=_QUICK_LEASE_SECONDS)

    def _any_node(self):
        return random.choice([each for number, each in enumerate(self._settings) if number not in self.frozen])

    def _store(self):
        return open_store(Config.model_validate(self._settings[0]))

    def _note(self, result):
        self.copies.append(Copy.of(result))
        result.clear()
        return 0


def run(folder, count, kills, seed, study_size=1, reviewed=0.0, *, nodes=1, quick=False, tell=lambda _: None):
    """Sends the films in rounds, with one fault in each, and returns the figures. With no kills, there is no outage."""
    rng, films, figures = random.Random(seed), list(_films(folder, count, study_size, quick)), Counter()
    rounds, orphans, sends, reviews = kills or 10, [], [], []
    down = rng.randrange((rounds + 1) // 2) if kills else None
    with ExitStack() as stack:
        database = stack.enter_context(postgresql()) if nodes > 1 else None
        crashes = rng.sample(range(rounds), min(rounds, _DATABASE_CRASHES)) if database and kills else []
        senders, reviewer = (stack.enter_context(ThreadPoolExecutor(each)) for each in (SENDERS, 1))
        site = stack.enter_context(closing(Site(folder, nodes, quick, database.settings(folder) if database else {})))
        for number in range(rounds):
            tell(number)
            batch = films[number * count // rounds : (number + 1) * count // rounds]
            site.wait(lambda batch=batch: site.backlog() <= len(batch))
            if number == down:
                site.stop_pacs()
            # Each film logs two steps even with the PACS away, so this moment always comes.
            moment = site.read_log() + rng.randrange(1, 2 * len(batch) - 1)
            sends = [senders.submit(site.send, film, index % SENDERS) for index, film in enumerate(batch)]
            if not reviews or reviews[-1].done():
                reviews.append(reviewer.submit(site.review, reviewed))
            if kills:
                site.wait(
                    lambda moment=moment, sends=sends: site.read_log() >= moment or all(each.done() for each in sends),
                    0.02,
                )
                time.sleep(rng.random() ** 3 / 2)
                if number == down + rounds // 5:
                    site.start_pacs()
                victim = rng.choice([each for each in range(nodes) if each not in site.frozen])
                if nodes > 1 and not site.frozen and rng.random() < 0.6:
                    site.freeze(victim, rng.uniform(1, 6))
                    figures["freezes"] += 1
                else:
                    orphans += site.kill(victim, with_workers=rng.random() < 0.5)
                    figures["kills"] += 1
                if number in crashes:
                    database.stop(), time.sleep(rng.uniform(0, 3)), database.start()
                    figures["database crashes"] += 1
            site.wait(lambda sends=sends: all(each.done() for each in sends))
            for each in sends:
                each.result()
            if not kills and number in (0, rounds - 1):
                site.settle()
                figures[f"at film {(number + 1) * count // rounds}"] = site.resources()
        for each in reviews:
            each.result()
        for _ in range(2):
            site.settle(), site.review(reviewed)
        figures["files left for the daily sweep"] = site.settle()
        wait_for(lambda: all(map(has_ended, orphans)))
        for node in site.nodes:
            node.terminate()
        assert [node.wait() for node in site.nodes] == [0] * nodes
        verdict = judge(films, site.copies, *site.record(), freezes=bool(figures.get("freezes")))
    return verdict | dict(figures) | {"transfers cut off": len(site.failed_sends)}


@click.command()
@click.option("--films", default=200, show_default=True)
@click.option("--kills", default=20, show_default=True, help="With several nodes, some are freezes.")
@click.option("--nodes", default=1, show_default=True, help="Several need --quick, and PostgreSQL's server.")
@click.option("--quick", is_flag=True, help="With stand-ins for the networks and the pictures, and no worker process.")
@click.option("--study-size", default=3, show_default=True, help="Films in a study.")
@click.option("--reviewed", default=0.3, show_default=True, help="The share of the studies that are approved.")
@click.option("--seed", default=0, show_default=True)
def main(films, kills, nodes, quick, study_size, reviewed, seed):
    def tell(number):
        click.echo(f"\rRound {number + 1}", nl=False, err=True)

    with tempfile.TemporaryDirectory() as folder:
        figures = run(Path(folder), films, kills, seed, study_size, reviewed, nodes=nodes, quick=quick, tell=tell)
    click.echo(f"\n{films} films in studies of {study_size}, {SENDERS} senders, {nodes} nodes, seed {seed}")
    for name, value in figures.items():
        click.echo(f"  {name}: {value}")
    raise SystemExit(any(figures[name] for name in FAULTS))


if __name__ == "__main__":
    main()
