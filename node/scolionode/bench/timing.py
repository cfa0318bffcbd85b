"""The benchmark's runs against a live node. Whatever is compared takes turns, so that both meet the same machine."""

import math
import os
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from scolionode.bench.film import FETCHED_PATIENT, SOP_CLASS, Film
from scolionode.bench.receiver import Archive
from scolionode.bench.senders import send, storescp
from scolionode.bench.served import Served
from scolionode.dicom.identity import SOP_CLASSES
from scolionode.store import jobs

SENDERS = 4
GROWTH = 10
MOST_FETCHED = 500
_FETCHED_SIZE = 1 / 16
"""Of the usual pixels, so that the queue fits on a small disk. The networks take as long on any size."""

Seconds = dict[str, float]


@dataclass(frozen=True)
class Figures:
    start_up: float
    first_film: float
    """Seconds to the SR and the capture of the first film after the start."""
    one_film: Seconds
    """Medians of the node's stages, and of `Timer.one_film`'s other times."""
    large_film: float
    backlogs: dict[int, float]
    """Seconds a film, by the number of films that were sent at once."""
    films_per_minute: float
    memory: dict[str, int | None]
    """Peak bytes after each of `one film`, `backlog`, `long backlog` and `large film`."""
    fetched: int
    behind_fetched: float
    """Seconds to the SR and the capture of a new film while at least that many fetched ones are queued."""


@dataclass(frozen=True)
class Timer:
    node: Served
    archive: Archive
    folder: Path
    repeats: int

    def figures(self, tell: Callable[[str], None]) -> Figures:
        films = [Film.write(self.folder / f"film-{number}.dcm") for number in range(SENDERS)]
        os.sync()
        tell("One film at a time")
        first = self._round_trip(films[0])["round trip"]
        one_film = self.one_film(films[0])
        memory, backlogs, few = {"one film": self.node.peak_bytes()}, {}, math.ceil(self.repeats / 2)
        for name, count in (("backlog", few), ("long backlog", GROWTH * few)):
            tell(f"A backlog of {count}")
            backlogs[count], memory[name] = self._flood(films[:1], count), self.node.peak_bytes()
        tell(f"{SENDERS} senders")
        rate = 60 / self._flood(films, few)
        tell(f"{GROWTH} times the pixels")
        large = Film.write(self.folder / "large.dcm", GROWTH)
        os.sync()
        slow = statistics.median(self._round_trip(large)["round trip"] for _ in range(math.ceil(few / 2)))
        memory["large film"] = self.node.peak_bytes()
        fetched = min(MOST_FETCHED, math.ceil(self.repeats * MOST_FETCHED / 9))
        tell(f"{fetched} fetched films")
        behind = self._behind_fetched(films[0], fetched)
        return Figures(self.node.start_up, first, one_film, slow, backlogs, rate, memory, fetched, behind)

    def one_film(self, film: Film) -> Seconds:
        found: defaultdict[str, list[float]] = defaultdict(list)
        with storescp(self.folder) as dcmtk:
            if dcmtk:
                dcmtk(film.path)
            self._bare(film)
            for _ in range(self.repeats):
                times = self._round_trip(film)
                times["bare"] = self._bare(film)
                if dcmtk:
                    times["storescp"] = dcmtk(film.path)
                for name, seconds in times.items():
                    found[name].append(seconds)
        return {name: statistics.median(seconds) for name, seconds in found.items()}

    def _behind_fetched(self, film: Film, count: int) -> float:
        """This leaves the queue full, so it comes last."""
        old, trips = Film.write(self.folder / "fetched.dcm", _FETCHED_SIZE, FETCHED_PATIENT), []
        for _ in range(self.repeats):
            while jobs.waiting(self.node.store)[0] < count:
                path = old.renewed()
                with self.node.store.leases.expect("fetched", old.study_uid):
                    send(self.node.port, path)
            trips.append(self._round_trip(film)["round trip"])
        return statistics.median(trips)

    def _round_trip(self, film: Film) -> Seconds:
        sent = send(self.node.port, film.renewed())
        arrived = self.archive.wait(1, *SOP_CLASSES.values())
        job = self.node.last_job()
        return job.times | {
            "receive": sent.answered - sent.storing,
            "send": sum(delivery.seconds or 0 for delivery in job.deliveries),
            "round trip": max(arrived[SOP_CLASSES["sr"]], arrived[SOP_CLASSES["capture"]]) - sent.connecting,
            "all": max(arrived.values()) - sent.connecting,
        }

    def _bare(self, film: Film) -> float:
        sent = send(self.archive.port, film.path)
        self.archive.wait(1, SOP_CLASS)
        return sent.answered - sent.connecting

    def _flood(self, films: Sequence[Film], count: int) -> float:
        """Seconds a film when a sender for each of `films` sends `count` without waiting for results."""

        def send_all(film: Film) -> None:
            for _ in range(count):
                send(self.node.port, film.renewed())

        started = time.monotonic()
        with ThreadPoolExecutor(len(films)) as senders:
            list(senders.map(send_all, films))
        arrived = self.archive.wait(count * len(films), *SOP_CLASSES.values())
        self.node.last_job()
        return (max(arrived.values()) - started) / (count * len(films))
