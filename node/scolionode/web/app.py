"""The two Flask applications: the status page, and the patient-free endpoints alone."""

import tempfile
from contextlib import suppress
from typing import IO, Any

from flask import Flask, Request, Response, g, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import Gone, HTTPException, ServiceUnavailable

from scolionode.config.web import WebSettings
from scolionode.engine.worker import WorkerFailure
from scolionode.service.node import Node
from scolionode.store.errors import Conflict
from scolionode.web import access, actions, editor, filters, probes, status, studies, upload, worklist
from scolionode.web.context import attach, current_node

_FORM_BYTES = 2**14
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; img-src 'self' data:; style-src 'self'; script-src 'self'; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def probe_app(node: Node) -> Flask:
    app = _app(node, static_folder=None)
    app.register_blueprint(probes.blueprint)
    return app


def page_app(node: Node, settings: WebSettings) -> Flask:
    app = _app(node, static_folder="static")
    app.request_class = _Request
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters |= filters.FILTERS
    app.jinja_env.globals["address_of"] = worklist.address_of
    access.guard(app, node.store, settings)
    for part in (probes, status, actions, upload, worklist, studies, editor):
        app.register_blueprint(part.blueprint)
    if settings.single_sign_on:
        from scolionode.web.single_sign_on import offer

        offer(app, settings.single_sign_on)
    app.register_error_handler(HTTPException, _explain)
    app.register_error_handler(WorkerFailure, lambda error: _explain(ServiceUnavailable(str(error))))
    app.register_error_handler(OSError, _store_is_away)
    app.register_error_handler(Conflict, lambda error: _explain(Gone(str(error))))
    return app


def _explain(error: HTTPException) -> ResponseReturnValue:
    body = {"error": error.description} if request.is_json else render_template("error.html", error=error)
    return body, error.code or 500


def _store_is_away(error: OSError) -> ResponseReturnValue:
    g.session = None  # A signed-in page would ask the store for more.
    return _explain(
        ServiceUnavailable(f"{error.strerror or error}. The node carries on by itself when this is mended.")
    )


def _app(node: Node, static_folder: str | None) -> Flask:
    app = Flask(__name__, static_folder=static_folder)
    app.config.update(MAX_CONTENT_LENGTH=_FORM_BYTES, MAX_FORM_PARTS=4)
    attach(app, node)
    app.after_request(_finish)
    return app


def _finish(response: Response) -> Response:
    # Cheroot would read the rest of a request into memory in one piece. After a 413 it hangs up instead.
    if (request.content_length or 0) > (request.max_content_length or 0):
        response.status_code = 413
    elif request.content_length:
        with suppress(HTTPException):
            while request.stream.read(2**16):
                pass
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


class _Request(Request):
    def _get_file_stream(self, *_: Any, **__: Any) -> IO[bytes]:
        """On the spool's disk, which is meant for patient data and has room."""
        return tempfile.TemporaryFile(dir=current_node().store.spool)
