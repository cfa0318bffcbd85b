"""Log lines as text or JSON, with no patient data and one line to a record.

Our own messages name jobs, AE titles and addresses. Other libraries quote header values in their messages, warnings
and exceptions, so of those only the place in the code is logged.
"""

import json
import logging
import sys
import threading
import traceback
from datetime import UTC, datetime
from types import TracebackType

from scolionode.config.monitoring import LogSettings

_OURS = ("scolio", "scolionode")
_SOCKETS = "pynetdicom.transport"
"""Says why a connection or a TLS handshake failed, and never sees a data set."""

_log = logging.getLogger(__name__)


def configure_logging(settings: LogSettings) -> None:
    """Sends this process's logs, warnings and uncaught errors to standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if settings.format == "json" else _Text())
    debug = settings.level == "debug"
    # With their text withheld, libraries' warnings about untidy headers would only be noise.
    logging.basicConfig(handlers=[handler], level=logging.WARNING if debug else logging.CRITICAL, force=True)
    for name in _OURS:
        logging.getLogger(name).setLevel(settings.level.upper())
    # A library that sets its own level gets past the root logger's.
    handler.addFilter(lambda record: debug or _quotable(record) or record.levelno >= logging.ERROR)
    logging.getLogger(_SOCKETS).setLevel(logging.ERROR)
    logging.captureWarnings(True)
    sys.excepthook = _uncaught
    threading.excepthook = lambda hook: _uncaught(hook.exc_type, hook.exc_value or hook.exc_type(), hook.exc_traceback)


def _uncaught(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    if not issubclass(kind, SystemExit | KeyboardInterrupt):
        _log.critical("Unexpected error", exc_info=(kind, error, trace))


def _quotable(record: logging.LogRecord) -> bool:
    return record.name.partition(".")[0] in _OURS or record.name == _SOCKETS


def _fields(record: logging.LogRecord) -> dict[str, str]:
    withheld = f"Message at {record.filename}:{record.lineno} withheld, since it may quote patient data"
    fields = {
        "time": datetime.fromtimestamp(record.created, UTC).astimezone().isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "message": record.getMessage() if _quotable(record) else withheld,
    }
    if record.exc_info and (error := record.exc_info[1]):
        fields["error"] = _describe(error)
    return fields


def _describe(error: BaseException) -> str:
    """An error's type and the innermost calls that led to it. Only the operating system's own words are quoted."""
    cause = f" ({error.strerror})" if isinstance(error, OSError) and error.strerror else ""
    frames = list(traceback.walk_tb(error.__traceback__))[::-1][:8]
    places = " < ".join(f"{frame.f_globals.get('__name__')}:{line}" for frame, line in frames)
    return f"{type(error).__name__}{cause} at {places}"


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_fields(record))


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        origin = "" if record.name.partition(".")[0] in _OURS else f"{record.name}: "
        error = f": {fields['error']}" if "error" in fields else ""
        line = f"{fields['time']} {record.levelname:<7} {origin}{fields['message']}{error}"
        return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
