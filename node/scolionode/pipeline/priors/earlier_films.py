"""Fetching a patient's earlier spine studies that have no report, so that the node measures them."""

import logging
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from time import monotonic

from pydicom import Dataset

from scolio.image.values import text
from scolionode.config.peers import Destination
from scolionode.config.schema import Config
from scolionode.pipeline.fetch import fetch_study
from scolionode.pipeline.priors.spooled import is_reported
from scolionode.spool import Job, Spool
from scolionode.transport.peers import PeerError
from scolionode.transport.query import may_hold

_SPINE = r"spin[ea]|vertebr|rachi|colonn|column|coluna|wirbels|wervel|\bg?ws\b"
_REMEMBERED_SECONDS = 3600
"""For so long a study is not fetched again, though the selection passed over all its films."""

_log = logging.getLogger(__name__)


class EarlierFilms:
    """One thread fetches, so that the PACS never has more than one such retrieval from the node."""

    def __init__(self, config: Config, spool: Spool) -> None:
        self._config, self._spool = config, spool
        self._thread = ThreadPoolExecutor(1, "earlier-films")
        self._lock = Lock()
        self._running: set[str] = set()
        self._fetched: dict[str, float] = {}

    def request(self, pacs: Destination, unreported: Sequence[Dataset], today: Job, description: str) -> bool:
        """Begins to fetch those that may show the spine, oldest first. Returns whether any is still to be reported.

        `unreported` are a query's matches, and `description` is that of today's study.
        """
        studies = sorted((each for each in unreported if self._wanted(each, description)), key=_date)
        chosen = [*studies[:1], *studies[1:][-self._config.follow_up.max_visits :]]
        outstanding = [self._request(pacs, text(study, "StudyInstanceUID"), today) for study in chosen]
        return any(outstanding)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _wanted(self, study: Dataset, todays: str) -> bool:
        selection, description = self._config.selection, text(study, "StudyDescription")
        named = any(re.search(words, description, re.IGNORECASE) for words in (_SPINE, *selection.spine_descriptions))
        radiographs = not selection.modalities or may_hold(study, selection.modalities)
        return radiographs and (named or description in ("", todays))

    def _request(self, pacs: Destination, uid: str, today: Job) -> bool:
        # A study that came by itself is never fetched: that copy would take its place, and might be sent nowhere.
        reported = is_reported(self._spool, uid)
        with self._lock:
            recent = monotonic() - _REMEMBERED_SECONDS
            self._fetched = {each: at for each, at in self._fetched.items() if at > recent}
            if uid in self._running or reported is not None or uid in self._fetched:
                return uid in self._running or reported is False
            self._running.add(uid)
        self._thread.submit(self._fetch, pacs, uid, today)
        return True

    def _fetch(self, pacs: Destination, uid: str, today: Job) -> None:
        try:
            source = self._config.source(today.source, today.address)
            if source and is_reported(self._spool, uid) is None:
                self._spool.expect(uid, send=self._config.follow_up.send_earlier, then=today.study)
                if fetch_study(self._config, self._spool, pacs, source, uid).failed:
                    raise PeerError("some of its films did not arrive")
            with self._lock:
                self._fetched[uid] = monotonic()
        except PeerError as error:
            _log.warning("An earlier study could not be fetched from %s: %s", pacs.name, error)
        except Exception:
            _log.exception("An earlier study could not be fetched from %s", pacs.name)
        finally:
            with self._lock:
                self._running.discard(uid)


def _date(study: Dataset) -> str:
    return text(study, "StudyDate")
