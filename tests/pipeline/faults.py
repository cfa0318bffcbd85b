"""The fault run: DCMTK sends films to `scolionode serve`, which is killed again and again, and the PACS goes away.

    python -m tests.pipeline.faults

A process that is killed every ten films cannot show a leak, so a second pass with no kills measures the memory.
"""

import hashlib
import os
import random
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import mode

from tests import isolation

if __name__ == "__main__":
    isolation.enter()

import click
import numpy as np
import psutil
from pynetdicom.dsutils import encode

from scolio.phantom import draw_phantom
from scolionode.dicom.identity import SOP_CLASSES
from scolionode.dicom.private_block import read_report
from scolionode.spool import Spool
from tests.films import dx
from tests.needs import program
from tests.nodes import archive, has_ended, serve, settings
from tests.servers import free_port, wait_for

SENDERS = 8
_TILTS = np.array([-2, -5, -2, 7, 15, 12, 6, -1, -8, -14, -17, -14, -7, 1, 7, 10, 5])
_SPINES = (0.7, 1, 1.3)
_PATIENCE_SECONDS = 600


@dataclass(frozen=True)
class Film:
    path: Path
    uid: str
    subject: tuple
    spine: int


@dataclass(frozen=True)
class Copy:
    """A result as the PACS got it."""

    sop_class: str
    uid: str
    digest: bytes
    subject: tuple
    references: frozenset
    angle: float | None


def _subject(dataset):
    return dataset.StudyInstanceUID, dataset.PatientID, str(dataset.PatientName), dataset.AccessionNumber


def _films(folder, count):
    """Each is of its own patient, and shows another spine than the one before it."""
    spines = [draw_phantom(_TILTS * scale, rows=900).pixels for scale in _SPINES]
    for number in range(count):
        spine, name = number % len(spines), f"TEST-{number}"
        film = dx(spines[spine], PatientID=name, PatientName=f"{name}^PHANTOM", AccessionNumber=name)
        film.save_as(path := folder / f"{number}.dcm", enforce_file_format=True)
        yield Film(path, film.SOPInstanceUID, _subject(film), spine)


class Site:
    """A node, its PACS, and what both have said."""

    def __init__(self, folder):
        self._folder, self._pacs_port = folder, free_port()
        sources = [{"ae_title": f"UNIT{number}"} for number in range(SENDERS)]
        self._settings = settings(folder, self._pacs_port, sources=sources, retention={"days": 0})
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
        for job, step in re.findall(r"Job (\d+): (\w+)", self._log.read()):
            self._last_job[step] = max(self._last_job[step], int(job))
            self.steps += 1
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
        self.wait(lambda: not (spool.waiting()[0] or spool.next_delivery("PACS")))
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
        digest = hashlib.sha256(encode(result, False, True)).digest()
        angle = read_report(result).assessment.max_cobb if result.SOPClassUID == SOP_CLASSES["sr"] else None
        result.pop("ContentSequence", None)
        references = frozenset(each.value for each in result.iterall() if each.keyword == "ReferencedSOPInstanceUID")
        self.copies.append(Copy(result.SOPClassUID, result.SOPInstanceUID, digest, _subject(result), references, angle))
        result.clear()
        return 0


def run(folder, count, kills, seed):
    """Sends the films in rounds, with one kill in each, and returns the figures. With no kills, there is no outage."""
    rng, films, figures = random.Random(seed), list(_films(folder, count)), {}
    rounds = kills or 10
    down = rng.randrange((rounds + 1) // 2) if kills else None
    site, orphans = Site(folder), []
    with ThreadPoolExecutor(SENDERS) as senders, ExitStack() as stack:
        stack.callback(site.close)
        sends = []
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
                time.sleep(rng.random() ** 3)
                if down is not None and number == down + rounds // 5:
                    site.start_pacs()
                orphans += site.kill(with_workers=rng.random() < 0.5)
            site.wait(lambda sends=sends: all(each.done() for each in sends))
            if not kills and number in (0, rounds - 1):
                site.settle()
                figures[f"at film {len(sends)}"] = site.resources()
        for each in sends:
            each.result()
        site.settle()
        wait_for(lambda: all(map(has_ended, orphans)))
        site.node.terminate()
        assert site.node.wait() == 0
    left = [path for name in ("incoming", "films", "results") for path in (folder / "spool" / name).iterdir()]
    return judge(films, site.copies) | {"transfers cut off": len(site.failed_sends), "files left": len(left)} | figures


def judge(films, copies):
    by_uid, results = {film.uid: film for film in films}, defaultdict(list)
    wrong = set()
    for copy in copies:
        named = [by_uid[uid] for uid in copy.references & by_uid.keys()]
        if [film.subject for film in named] == [copy.subject]:
            results[named[0], copy.sop_class].append(copy)
        else:
            wrong.add(copy)
    # The same pixels give the same angle, so another angle has come from another patient's film.
    angles = [(film.spine, copy) for (film, _), kept in results.items() for copy in kept if copy.angle is not None]
    usual = {spine: mode(copy.angle for other, copy in angles if other == spine) for spine, _ in set(angles)}
    assert len(set(usual.values())) == len(usual), "the spines must differ in their angles"
    wrong |= {copy for spine, copy in angles if copy.angle != usual[spine]}
    return {
        "acknowledged": len(films),
        "lost": sum(any(not results[film, sop_class] for sop_class in SOP_CLASSES.values()) for film in films),
        "doubled": len({film for (film, _), kept in results.items() if len(set(kept)) > 1}),
        "wrong patient": len(wrong),
        "results": len(set(copies)),
        "sent twice with the same bytes": len(copies) - len(set(copies)),
    }


@click.command()
@click.option("--films", default=500, show_default=True)
@click.option("--kills", default=[50, 0], multiple=True, show_default=True, help="One pass for each.")
@click.option("--seed", default=0, show_default=True)
def main(films, kills, seed):
    for each in kills:
        with tempfile.TemporaryDirectory() as folder:
            figures = run(Path(folder), films, each, seed)
        click.echo(f"{films} films, {SENDERS} senders, {each} kills, seed {seed}")
        for name, value in figures.items():
            click.echo(f"  {name}: {value}")
        if figures["lost"] or figures["doubled"] or figures["wrong patient"]:
            raise SystemExit(1)


if __name__ == "__main__":
    main()
