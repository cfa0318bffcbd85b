"""The listener. pynetdicom serves each association; this file decides which connections get one, and ends them."""

import errno
import logging
import math
import socket
import ssl
import struct
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from pynetdicom import build_context
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from pynetdicom.transport import RequestHandler, ThreadedAssociationServer

from scolio.image.syntaxes import decodable_syntaxes
from scolionode.config.schema import Config, Listen
from scolionode.transport.access import identify
from scolionode.transport.incoming import Incoming
from scolionode.transport.internals import Entity
from scolionode.transport.peers import Caller, Phase, Rejection, Store, cause_of

MAX_STRANGERS = 128
"""Connections that have not yet said who they are. The oldest makes way for a new one, so none locks a sender out."""
GREETING_SECONDS = 30

_log = logging.getLogger(__name__)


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
    phase: Phase = "stranger"

    def limit_silence(self, seconds: float) -> None:
        if isinstance(self.socket, ssl.SSLSocket):
            self.socket.settimeout(seconds)
            return
        # pynetdicom reads 4 kB at a time, and Python's own timeout would add a system call to each read.
        self.socket.settimeout(None)
        interval = struct.pack("ll", *divmod(math.ceil(seconds * 10**6), 10**6))
        for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            self.socket.setsockopt(socket.SOL_SOCKET, option, interval)

    def hang_up(self) -> None:
        """Wakes the connection's threads, which close it. The TLS socket's own method is not safe from another."""
        self.phase = "over"
        with suppress(OSError):
            socket.socket.shutdown(self.socket, socket.SHUT_RDWR)


class _Handler(RequestHandler):
    server: "_Server"

    def handle(self) -> None:
        self.server.serve(self)


class _Server(ThreadedAssociationServer):
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, config: Config, serve: Callable[[RequestHandler], None]) -> None:
        self.serve, self._listener = serve, bind(config.listen)
        entity = Entity(config.listen.ae_title)
        entity.acse_timeout = min(GREETING_SECONDS, config.limits.idle_seconds)
        entity.network_timeout = config.limits.idle_seconds
        entity.maximum_associations = sys.maxsize  # pynetdicom would count strangers too.
        contexts = [build_context(Verification, list[Any](decodable_syntaxes()))]
        super().__init__(entity, self._listener.getsockname(), entity.ae_title, contexts, request_handler=_Handler)
        self.timeout = 1

    def server_bind(self) -> None:
        assert self.socket
        self.socket.close()
        self.socket = self._listener

    def get_request(self) -> tuple[socket.socket, Any]:
        try:
            return super().get_request()
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE):
                _log.exception("Cannot take a connection")
                time.sleep(0.1)  # The listener stays ready, and would spin.
            raise

    def handle_error(self, request: Any, client_address: Any) -> None:
        _log.exception("The connection from %s could not be served", client_address[0])


class Receiver:
    """Listens from the moment that it is made, and answers once its thread is started."""

    def __init__(self, config: Config, store: Store, turned_away: Callable[[Rejection], None]) -> None:
        self._config, self._store, self._turned_away = config, store, turned_away
        self._tls = config.listen.tls and config.listen.tls.context()
        self._server = _Server(config, self._serve)
        self.port: int = self._server.server_address[1]
        self._connections: list[_Connection] = []
        self._changed = threading.Condition()
        self._closing = False
        self.thread = threading.Thread(target=self._listen, name="receiver", daemon=True)

    def stop(self, deadline: float) -> None:
        """Takes nothing new, and lets instances that are on their way arrive until the `monotonic` deadline."""
        self._closing = True
        assert self._server.socket
        with suppress(OSError):
            self._server.socket.shutdown(socket.SHUT_RDWR)
        if self.thread.is_alive():
            self.thread.join()
        self._server.server_close()
        with self._changed:
            for connection in self._in("stranger", "idle"):
                connection.hang_up()
            self._changed.wait_for(lambda: not self._connections, deadline - time.monotonic())
            for connection in self._connections:
                connection.hang_up()

    def _listen(self) -> None:
        while not self._closing:
            self._server.handle_request()

    def _in(self, *phases: Phase) -> list[_Connection]:
        return [connection for connection in self._connections if connection.phase in phases]

    def _serve(self, handler: RequestHandler) -> None:
        handler.request.settimeout(self._server.ae.acse_timeout)
        with suppress(OSError):  # A probe may have gone already.
            handler.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                handler.request = self._tls.wrap_socket(handler.request, True, do_handshake_on_connect=False)
        connection = _Connection(handler.request, handler.client_address[0])
        with self._changed:
            if len(strangers := self._in("stranger")) >= MAX_STRANGERS:
                strangers[0].hang_up()
            self._connections.append(connection)
        try:
            with connection.socket:
                if self._closing or not self._speaks(connection):
                    return
                admit, enter = partial(self._admit, connection), partial(self._enter, connection)
                if (fault := Incoming(handler, admit, enter, self._store).serve()) and connection.phase != "over":
                    level = logging.INFO if connection.phase == "stranger" else logging.WARNING
                    _log.log(level, "The connection from %s ended: %s", connection.address, cause_of(fault))
        finally:
            with self._changed:
                self._connections.remove(connection)
                self._changed.notify_all()

    def _speaks(self, connection: _Connection) -> bool:
        """Waits for the handshake and the first byte. pynetdicom polls, so it gets no connection that is silent."""
        try:
            if isinstance(connection.socket, ssl.SSLSocket):
                connection.socket.do_handshake()
            return bool(socket.socket.recv(connection.socket, 1, socket.MSG_PEEK))
        except ssl.SSLError as error:
            if not isinstance(error, ssl.SSLEOFError):
                self._note(Rejection("", "", connection.address, "tls", cause_of(error)))
        except OSError:
            pass  # A health probe is not worth a line in the log.
        return False

    def _admit(self, connection: _Connection, calling: str, called: str) -> Caller | Rejection:
        caller = identify(self._config, calling, called, connection.address)
        with self._changed:
            if isinstance(caller, Caller) and len(self._in("idle", "busy")) >= (
                limit := self._config.limits.associations
            ):
                message = f"{limit} are open, which is limits.associations"
                caller = Rejection(calling, called, connection.address, "limit", message)
            if isinstance(caller, Caller):
                connection.limit_silence(self._config.limits.idle_seconds)
                self._enter(connection, "idle")
                return caller
        self._note(caller)
        return caller

    def _enter(self, connection: _Connection, phase: Phase) -> None:
        with self._changed:
            if self._closing and phase != "over":
                connection.hang_up()
            elif connection.phase != "over":
                connection.phase = phase

    def _note(self, rejection: Rejection) -> None:
        _log.warning("Rejected an association from %s: %s", rejection.address, rejection.message)
        try:
            self._turned_away(rejection)
        except Exception:  # pynetdicom would swallow the error, and accept the association.
            _log.exception("The rejection could not be recorded")
