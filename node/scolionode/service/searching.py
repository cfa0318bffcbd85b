"""Asks the PACS about one study after another. No worker waits for it, and a report only for a set time."""

import logging
from collections.abc import Callable
from contextlib import suppress

from scolionode.config.schema import Config
from scolionode.dicom.private_block import ReportError
from scolionode.priors.search import Search, searched
from scolionode.service.loop import Loop
from scolionode.service.routing import destinations_of
from scolionode.store import reading, searches
from scolionode.store.errors import Conflict
from scolionode.store.store import Store
from scolionode.transport.peers import PeerError

_log = logging.getLogger(__name__)


class Searcher(Loop):
    def __init__(self, config: Config, store: Store, progress: Callable[[], None]) -> None:
        super().__init__("searcher")
        self._config, self._store, self._progress = config, store, progress

    def work(self) -> None:
        while not (self.stopped or self._draining) and (taken := searches.take(self._store)):
            lease, asked = taken
            with lease, suppress(Conflict):
                searches.finish(self._store, lease, asked, self._search(lease.subject))
            self._progress()

    def _search(self, number: int) -> str | None:
        """Why there may be reports that were not found."""
        seen = reading.snapshot(self._store, number)
        own = destinations_of(self._config, seen.study) if seen else ()
        pacs = next((each for each in searched(self._config) if each in own), None)
        try:
            if seen and pacs:
                Search(self._config, self._store, pacs, self._progress).run(seen)
        except (PeerError, ReportError) as error:
            _log.warning("Study %d: the search for priors stopped: %s", number, error)
            return str(error).rstrip(".")
        except OSError:
            raise
        except Exception:
            _log.exception("Study %d: the search for priors failed", number)
            return "the PACS's answer could not be read"
        return None
