"""Copies the audit record to the site's syslog server. While that is away, the lines wait in the database."""

import logging
from functools import partial

from scolionode.config.monitoring import SyslogSettings
from scolionode.service.loop import Loop
from scolionode.service.metrics import Metrics
from scolionode.store import audit_feed
from scolionode.store.store import Store
from scolionode.transport.peers import PeerError
from scolionode.transport.syslog import send_lines

_PAUSE_SECONDS = 2

_log = logging.getLogger(__name__)


class SyslogSender(Loop):
    def __init__(self, settings: SyslogSettings, store: Store, metrics: Metrics) -> None:
        super().__init__("syslog sender")
        self._store, self._send, self._problem = store, partial(send_lines, settings), ""
        self._metrics = metrics

    def work(self) -> float:
        try:
            while not self.stopped and audit_feed.feed(self._store, self._send):
                self._problem = ""
        except PeerError as error:
            if str(error) != self._problem:
                _log.warning("Audit lines wait for the syslog server: %s", error)
            self._problem = str(error)
        self._metrics.syslog_lines.set(audit_feed.waiting(self._store))
        return _PAUSE_SECONDS
