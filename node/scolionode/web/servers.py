"""The HTTP servers that run beside a node."""

import io
import logging
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from cheroot import wsgi
from cheroot.makefile import MakeFile
from cheroot.ssl import Adapter
from flask import Flask

from scolionode.service.node import Node
from scolionode.web.app import page_app, probe_app

_log = logging.getLogger(__name__)


@contextmanager
def serving(node: Node) -> Iterator[None]:
    """Runs those that the node's configuration has a section for. Raises `OSError` or `ConfigError`, in one line."""
    with ExitStack() as stack:
        if web := node.config.web:
            tls = web.tls.context() if web.tls else None
            page = stack.enter_context(_running("web", page_app(node, web), web.host, web.port, tls))
            _log.info("Status page at %s", page)
        if probes := node.config.monitoring:
            monitoring = stack.enter_context(_running("monitoring", probe_app(node), probes.host, probes.port))
            _log.info("Metrics at %s/metrics", monitoring)
        yield


@contextmanager
def _running(section: str, app: Flask, host: str, port: int, tls: ssl.SSLContext | None = None) -> Iterator[str]:
    # A connection holds a thread while it is silent, and browsers open several in advance.
    server = _Server((host, port), app, numthreads=24, server_name="scolionode", request_queue_size=64)
    server.ssl_adapter = _Tls(tls) if tls else None
    server.max_request_header_size = 2**16
    try:
        server.prepare()
    except OSError as error:
        cause = server.bind_error or error
        raise OSError(
            f"Cannot listen on {host} port {port}: {cause}; change {section}.port or {section}.host"
        ) from None
    thread = threading.Thread(target=server.serve, name=section)
    thread.start()
    try:
        yield f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{server.bind_addr[1]}"
    finally:
        server.stop()
        thread.join()


class _Server(wsgi.Server):
    bind_error: str | None = None
    """The system's own words, which `prepare` buries in a list of addresses."""

    def bind(self, family: int, type: int, proto: int = 0) -> Any:
        try:
            return super().bind(family, type, proto)
        except OSError as error:
            self.bind_error = error.strerror
            raise

    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        # Its text may quote a request, and nearly always tells of a client that went away.
        _log.debug("An HTTP connection failed", exc_info=traceback)


class _Tls(Adapter):
    """Leaves the handshake to the first read. Cheroot's does it on accepting, where a silent client stops all."""

    def __init__(self, context: ssl.SSLContext) -> None:
        self.context = context

    def bind(self, sock: socket.socket) -> socket.socket:
        return sock

    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, str]]:
        return self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False), self.get_environ()

    def get_environ(self) -> dict[str, str]:
        return {"wsgi.url_scheme": "https"}

    def makefile(self, sock: socket.socket, mode: str = "r", bufsize: int = io.DEFAULT_BUFFER_SIZE) -> Any:
        return MakeFile(sock, mode, bufsize)
