"""The listening socket, and a thread for each connection."""

import errno
import logging
import selectors
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Literal

from scolionode.config.schema import Config, Listen
from scolionode.transport.acceptor import Acceptor, Rejection, Store, identify, titles
from scolionode.transport.channel import Channel, Pdu
from scolionode.transport.peers import cause_of

MAX_STRANGERS = 128
"""Connections that have not yet said who they are. The oldest makes way for a new one, so none locks a sender out."""
GREETING_SECONDS = 30

_log = logging.getLogger(__name__)

Rejected = Callable[[str, str, str], None]
"""Is told the calling AE title, the address, and a code for the cause."""


def bind(listen: Listen) -> socket.socket:
    """Raises `OSError` with a one-line message."""
    try:
        family, *_, address = min(socket.getaddrinfo(listen.host, listen.port, type=socket.SOCK_STREAM))
        return socket.create_server(address, family=family, backlog=1024, dualstack_ipv6=listen.host == "::")
    except OSError as error:
        cures = {
            errno.EADDRINUSE: "the port is in use; stop the program that has it, or change listen.port",
            errno.EACCES: "permission denied; set listen.port to 1024 or above",
        }
        cure = cures.get(error.errno or 0, "set listen.host to an address of this machine, or 0.0.0.0 for all")
        raise OSError(f"Cannot listen on {listen.host}:{listen.port}: {cure}") from None


@dataclass(eq=False)
class _Connection:
    socket: socket.socket
    address: str
    phase: Literal["stranger", "idle", "busy", "over"] = "stranger"

    def hang_up(self) -> None:
        """Wakes the connection's thread, which closes it. The TLS socket's own method is not safe from another."""
        self.phase = "over"
        with suppress(OSError):
            socket.socket.shutdown(self.socket, socket.SHUT_RDWR)


class Receiver:
    """Listens from the moment that it is made, and answers once its thread is started."""

    def __init__(self, config: Config, store: Store, rejected: Rejected) -> None:
        self._config, self._store, self._rejected = config, store, rejected
        self._tls = config.listen.tls and config.listen.tls.context()
        self._listener = bind(config.listen)
        self._listener.setblocking(False)
        self.port: int = self._listener.getsockname()[1]
        self._alarm, self._trigger = socket.socketpair()
        self._connections: list[_Connection] = []
        self._changed = threading.Condition()
        self._closing = False
        self.thread = threading.Thread(target=self._listen, name="receiver", daemon=True)

    def stop(self, deadline: float) -> None:
        """Takes nothing new, and lets instances that are on their way arrive until the `monotonic` deadline."""
        self._trigger.close()
        if self.thread.is_alive():
            self.thread.join()
        self._listener.close()
        self._alarm.close()
        with self._changed:
            self._closing = True
            for connection in self._in("stranger", "idle"):
                connection.hang_up()
            self._changed.wait_for(lambda: not self._connections, deadline - time.monotonic())
            for connection in self._connections:
                connection.hang_up()

    def _in(self, *phases: str) -> list[_Connection]:
        return [connection for connection in self._connections if connection.phase in phases]

    def _listen(self) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._listener, selectors.EVENT_READ)
            selector.register(self._alarm, selectors.EVENT_READ)
            while all(key.fileobj is self._listener for key, _ in selector.select()):
                try:
                    self._accept()
                except (BlockingIOError, ConnectionError, ssl.SSLError):
                    pass  # A probe that has already gone.
                except (OSError, RuntimeError):
                    _log.exception("Cannot take a connection")
                    time.sleep(0.1)  # Out of descriptors or threads, the listener would stay ready and spin.

    def _accept(self) -> None:
        accepted, address = self._listener.accept()
        accepted.settimeout(min(GREETING_SECONDS, self._config.limits.idle_seconds))
        if self._tls:
            accepted = self._tls.wrap_socket(accepted, server_side=True, do_handshake_on_connect=False)
        connection = _Connection(accepted, address[0])
        with self._changed:
            if len(strangers := self._in("stranger")) >= MAX_STRANGERS:
                strangers[0].hang_up()
            threading.Thread(target=self._serve, args=[connection], name="association", daemon=True).start()
            self._connections.append(connection)

    def _serve(self, connection: _Connection) -> None:
        try:
            with connection.socket, closing(Channel(connection.socket)) as channel:
                try:
                    if acceptor := self._greet(connection, channel):
                        self._converse(connection, channel, acceptor)
                except BaseException:
                    channel.abort()
                    raise
        except OSError as error:
            if connection.phase != "over":
                level = logging.WARNING if connection.phase == "busy" else logging.INFO
                _log.log(level, "The connection from %s ended: %s", connection.address, cause_of(error))
        except Exception:
            _log.exception("The connection from %s ended on a message that could not be read", connection.address)
        finally:
            with self._changed:
                self._connections.remove(connection)
                self._changed.notify_all()

    def _greet(self, connection: _Connection, channel: Channel) -> Acceptor | None:
        try:
            if not channel.has_more():
                return None
        except (ConnectionError, TimeoutError, ssl.SSLEOFError):
            return None  # A health probe is not worth a line in the log.
        except ssl.SSLError as error:
            self._note_rejection("", connection.address, "tls", cause_of(error))
            return None
        request = channel.read_pdu(Pdu.REQUEST)
        try:
            caller = identify(self._config, request, connection.address)
            with self._changed:
                if len(self._in("idle", "busy")) >= (limit := self._config.limits.associations):
                    raise Rejection("limit", f"{limit} are open, which is limits.associations", (2, 3, 2))
                if not self._enter(connection, "idle"):
                    return None
        except Rejection as rejection:
            self._note_rejection(titles(request)[1], connection.address, rejection.cause, str(rejection))
            channel.signal(Pdu.REJECT, *rejection.codes)
            return None
        connection.socket.settimeout(self._config.limits.idle_seconds)
        return Acceptor(channel, caller, request)

    def _converse(self, connection: _Connection, channel: Channel, acceptor: Acceptor) -> None:
        while request := channel.read_command():
            if not self._enter(connection, "busy"):
                return
            acceptor.answer(*request, self._store)
            if not self._enter(connection, "idle"):
                return
        self._enter(connection, "over")  # Its place is free before the sender hears so and calls again.
        channel.signal(Pdu.RELEASED)

    def _enter(self, connection: _Connection, phase: Literal["idle", "busy", "over"]) -> bool:
        with self._changed:
            connection.phase = "over" if self._closing or connection.phase == "over" else phase
            return connection.phase != "over"

    def _note_rejection(self, calling: str, address: str, cause: str, message: str) -> None:
        _log.warning("Rejected an association from %s: %s", address, message)
        self._rejected(calling, address, cause)
