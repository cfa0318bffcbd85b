"""Audit lines to a syslog server, as RFC 5424 messages. Python's own handler has no TLS, and hides a failure."""

import json
import socket
import ssl
from collections.abc import Sequence
from contextlib import suppress

from scolionode.config.monitoring import SyslogSettings
from scolionode.transport.peers import PeerError, cause_of

_PRIORITY = 13 * 8 + 6
"""The facility "log audit", and the severity "informational"."""
_SECONDS = 10


def send_lines(settings: SyslogSettings, lines: Sequence[str]) -> None:
    """Over TCP, it returns when the server has read them all. Raises `PeerError`."""
    try:
        _send(settings, [_message(line) for line in lines])
    except OSError as error:
        raise PeerError(cause_of(error)) from None


def _send(settings: SyslogSettings, messages: list[bytes]) -> None:
    if settings.protocol == "udp":
        family, *_, address = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_DGRAM)[0]
        with socket.socket(family, socket.SOCK_DGRAM) as datagrams:
            for message in messages:
                datagrams.sendto(message, address)
        return
    with socket.create_connection((settings.host, settings.port), _SECONDS) as plain:
        if not settings.tls:
            plain.sendall(_framed(messages))
            plain.shutdown(socket.SHUT_WR)
            # Syslog has no answer. A server closes its end once it has read to the end of ours.
            plain.recv(1)
            return
        name = settings.tls.server_name or settings.host
        with settings.tls.context().wrap_socket(plain, server_hostname=name) as encrypted:
            encrypted.sendall(_framed(messages))
            with suppress(ssl.SSLEOFError):
                encrypted.unwrap().close()


def _framed(messages: list[bytes]) -> bytes:
    """By RFC 6587's counting of octets."""
    return b"".join(b"%d %s" % (len(message), message) for message in messages)


def _message(line: str) -> bytes:
    entry = json.loads(line)
    return f"<{_PRIORITY}>1 {entry['time']} {socket.gethostname()} scolionode - {entry['event']} - {line}".encode()
