"""Signing in, and the checks before every request. A route needs a session unless it is listed here."""

import re
from urllib.parse import urlsplit

from flask import Blueprint, Flask, abort, current_app, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from scolionode.config.web import WebSettings
from scolionode.web.context import audit, current_node, current_session, is_refresh
from scolionode.web.sessions import Sessions, TooManyFailuresError, same

_OPEN = ("static", "access.sign_in", "probes.healthz", "probes.readyz", "probes.metrics")
_OUR_PATH = re.compile(r"/(\w[\w/]*)?(\?[\w=&%+.~-]*)?", re.ASCII)

blueprint = Blueprint("access", __name__)


def guard(app: Flask, settings: WebSettings) -> None:
    passwords = {user.name: user.password.get_secret_value() for user in settings.users}
    app.extensions["sessions"] = Sessions(passwords, settings.idle_minutes * 60)
    app.register_blueprint(blueprint)
    app.before_request(_check)
    app.context_processor(
        lambda: {"notice": g.session.take_notice() if g.get("session") and not is_refresh() else None}
    )


def _sessions() -> Sessions:
    sessions: Sessions = current_app.extensions["sessions"]
    return sessions


def _cookie() -> str:
    """Browsers share a host's cookies among its ports, and two nodes must not sign each other's users out."""
    return f"scolionode-{urlsplit(request.host_url).port or 0}"


def _check() -> ResponseReturnValue | None:
    changes = request.method == "POST"
    if changes and _is_cross_site():
        abort(403, "This request came from another site.")
    if request.endpoint in _OPEN:
        return None
    g.session = _sessions().find(request.cookies.get(_cookie(), ""), renew=not is_refresh())
    if not g.session:
        wanted = None if changes or request.full_path == "/?" else request.full_path.removesuffix("?")
        return redirect(url_for("access.sign_in", next=wanted), 303)
    if changes and request.endpoint and not same(request.form.get("token", ""), g.session.token):
        abort(403, "This form is out of date. Load the page again.")
    return None


def _is_cross_site() -> bool:
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    return request.origin is not None and request.origin.partition("://")[2] != request.host


@blueprint.route("/login", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("sign_in.html")
    user, password = request.form.get("user", "").strip(), request.form.get("password", "")
    try:
        g.session = _sessions().sign_in(user, password, request.remote_addr or "")
    except TooManyFailuresError:
        return render_template("sign_in.html", problem="Too many wrong passwords. Wait a minute."), 429
    if not g.session:
        # Not the name: people type their password there.
        current_node().audit.record("sign-in-failed", address=request.remote_addr)
        return render_template("sign_in.html", problem="The user name or the password is wrong."), 403
    audit("sign-in")
    wanted = request.args.get("next", "")
    response = redirect(wanted if _OUR_PATH.fullmatch(wanted) else url_for("pages.overview"), 303)
    # Behind a proxy that does the TLS, only the browser's Origin tells of it.
    secure = request.is_secure or (request.origin or "").startswith("https:")
    response.set_cookie(_cookie(), g.session.key, httponly=True, secure=secure, samesite="Lax")
    return response


@blueprint.post("/logout")
def sign_out() -> ResponseReturnValue:
    _sessions().sign_out(current_session())
    audit("sign-out")
    response = redirect(url_for(".sign_in"), 303)
    response.delete_cookie(_cookie())
    return response
