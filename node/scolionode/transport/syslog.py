"""Audit lines to a syslog server, as RFC 5424 messages. Python's own handler has no TLS, and hides a failure."""

import json
import socket
import ssl
from collections.abc import Callable, Sequence
from contextlib import suppress

from scolionode.config.monitoring import SyslogSettings
from scolionode.config.tls import ClientTls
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
    # Syslog has no answer. But a server closes its end in good order only once it has read to the end of ours.
    with socket.create_connection((settings.host, settings.port), _SECONDS) as connection:
        if settings.tls:
            _send_encrypted(connection, settings.tls, settings.host, _framed(messages))
        else:
            connection.sendall(_framed(messages))
            connection.shutdown(socket.SHUT_WR)
            connection.recv(1)


def _send_encrypted(connection: socket.socket, tls: ClientTls, host: str, data: bytes) -> None:
    """TLS 1.3 refuses a client after its handshake, and `SSLSocket.unwrap` would take that for a good-bye."""
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    session = tls.context().wrap_bio(incoming, outgoing, server_hostname=tls.server_name or host)

    def complete(step: Callable[[], object]) -> object:
        while True:
            with suppress(ssl.SSLWantReadError):
                return step()
            connection.sendall(outgoing.read())
            if received := connection.recv(2**16):
                incoming.write(received)
            else:
                incoming.write_eof()

    complete(session.do_handshake)
    session.write(data)
    with suppress(ssl.SSLWantReadError):
        session.unwrap()
    with suppress(ssl.SSLZeroReturnError, ssl.SSLEOFError):
        complete(session.read)


def _framed(messages: list[bytes]) -> bytes:
    """By RFC 6587's counting of octets."""
    return b"".join(b"%d %s" % (len(message), message) for message in messages)


def _message(line: str) -> bytes:
    entry = json.loads(line)
    return f"<{_PRIORITY}>1 {entry['time']} {socket.gethostname()} scolionode - {entry['event']} - {line}".encode()
