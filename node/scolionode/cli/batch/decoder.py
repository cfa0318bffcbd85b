"""Decodes in a second process: the next film is ready when the networks are, and a decoder's crash costs one film."""

import multiprocessing
import signal
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Self

from scolio.errors import UnreadableError

if TYPE_CHECKING:
    from pydicom import Dataset

    from scolio.image.radiograph import Radiograph

    Decoded = tuple[Dataset | None, Radiograph] | UnreadableError

_PATIENCE = 300
"""Seconds for one film."""


class Decoder:
    """Yields each path's header and radiograph, or the error. It starts on the first as soon as it is entered."""

    def __init__(self, paths: Sequence[str], trust_orientation: bool) -> None:
        self._paths, self._trust = paths, trust_orientation

    def __enter__(self) -> Self:
        self._start(0)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def __iter__(self) -> Iterator["Decoded"]:
        for index in range(len(self._paths)):
            try:
                if self._results.poll(_PATIENCE):
                    yield self._results.recv()
                    continue
                reason = f"Decoding took longer than {_PATIENCE} seconds."
            except (EOFError, OSError):
                reason = "The file is damaged or too large for the memory at hand: it stopped the decoder."
            self._stop()
            self._start(index + 1)
            yield UnreadableError(reason)

    def _start(self, first: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._results, sender = context.Pipe(duplex=False)
        self._process = context.Process(target=_decode, args=(self._paths[first:], self._trust, sender), daemon=True)
        with sender:
            self._process.start()

    def _stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._results.close()


def _decode(paths: Sequence[str], trust_orientation: bool, results: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # pydicom warns about every malformed value, and quotes it.
    warnings.simplefilter("ignore")
    from scolio.image.reading import read_with_header

    with suppress(BrokenPipeError):
        for path in paths:
            try:
                results.send(read_with_header(path, trust_orientation=trust_orientation))
            except UnreadableError as error:
                results.send(error)
