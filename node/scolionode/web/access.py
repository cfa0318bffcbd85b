"""Signing in, and the checks before every request.

A route needs a session unless it is listed here. Reading needs a viewer and a change needs an admin, unless the route
names another role with `needs`.
"""

import re
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import urlsplit

from flask import Blueprint, Flask, abort, current_app, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import validate_csrf
from wtforms import ValidationError

from scolionode.config.web import Role, WebSettings
from scolionode.store.store import Store
from scolionode.web.context import audit, current_node, is_refresh
from scolionode.web.passwords import Passwords, TooManyFailuresError
from scolionode.web.sessions import Session, Sessions

_OPEN = (
    *("static", "access.sign_in", "access.sign_out", "single_sign_on.begin", "single_sign_on.finish"),
    *("probes.healthz", "probes.readyz", "probes.metrics"),
)
_OUR_PATH = re.compile(r"/(?!/)[^\\\x00-\x20\x7f]*")

View = TypeVar("View", bound=Callable[..., Any])

blueprint = Blueprint("access", __name__)


def guard(app: Flask, store: Store, settings: WebSettings) -> None:
    app.session_interface = app.extensions["sessions"] = Sessions(app, store, settings)
    app.extensions["passwords"] = Passwords(settings.users, store)
    app.register_blueprint(blueprint)
    app.before_request(_check)
    app.context_processor(
        lambda: {"notice": g.session.take_notice() if g.get("session") and not is_refresh() else None}
    )


def needs(role: Role) -> Callable[[View], View]:
    def mark(view: View) -> View:
        vars(view)["role"] = role
        return view

    return mark


def admit(user: str, full_name: str, role: Role, wanted: str) -> ResponseReturnValue:
    """Starts the session of a person who has proved who they are, and leads on to the page that they asked for."""
    g.session = Session(user, full_name, role)
    audit("sign-in", role=role)
    _sessions().start(g.session)
    home = url_for("status.page" if role == "admin" else "worklist.waiting")
    return redirect(wanted if _OUR_PATH.fullmatch(wanted) else home, 303)


def sign_in_page(problem: str = "", wanted: str = "") -> str:
    """`wanted` is the page that is to follow, where the request does not name it."""
    wanted = wanted or request.args.get("next", "")
    return render_template("sign_in.html", problem=problem, wanted=wanted, settings=current_node().config.web)


def _sessions() -> Sessions:
    sessions: Sessions = current_app.extensions["sessions"]
    return sessions


def _check() -> ResponseReturnValue | None:
    changes = request.method == "POST"
    if changes and _is_cross_site():
        abort(403, "This request came from another site.")
    if request.endpoint in _OPEN:
        return None
    g.session = _sessions().find(renew=not is_refresh())
    if not g.session:
        return _to_sign_in(changes)
    if not request.endpoint:
        return None
    if changes:
        _require_token()
    role = getattr(current_app.view_functions[request.endpoint], "role", "admin" if changes else "viewer")
    if not g.session.may(role):
        audit("denied", action=request.endpoint)
        abort(403, f"This needs the role {role}, and yours is {g.session.role}.")
    return None


def _require_token() -> None:
    try:
        validate_csrf(request.headers.get("X-Token") or request.form.get("token"))
    except ValidationError:
        abort(403, "This page is from an earlier sign-in, so nothing was done. Load it again.")


def _to_sign_in(changes: bool) -> ResponseReturnValue:
    if request.is_json:
        abort(401, "Your sign-in has expired.")
    wanted = request.full_path.removesuffix("?")
    if changes:
        # A button's own address cannot be opened, so return to the page that has the button.
        wanted = urlsplit(request.referrer or "/")._replace(scheme="", netloc="").geturl()
    expired = "yes" if _sessions().has_expired() else None
    return redirect(url_for("access.sign_in", next=None if wanted == "/" else wanted, expired=expired), 303)


def _is_cross_site() -> bool:
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    return request.origin is not None and request.origin.partition("://")[2] != request.host


@blueprint.route("/login", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return sign_in_page()
    name, password = request.form.get("user", "").strip(), request.form.get("password", "")
    try:
        user = current_app.extensions["passwords"].check(name, password, request.remote_addr or "")
    except TooManyFailuresError:
        return sign_in_page("Too many wrong passwords. Wait a minute."), 429
    if not user:
        # Not the name: people type their password there.
        current_node().store.audit("sign-in-failed", address=request.remote_addr)
        return sign_in_page("The user name or the password is wrong."), 403
    return admit(user.name, user.full_name, user.role, request.args.get("next", ""))


@blueprint.post("/logout")
def sign_out() -> ResponseReturnValue:
    """Needs no token, so that it also works in a tab from an earlier sign-in."""
    g.session = _sessions().find(renew=False)
    session.clear()
    if g.session:
        audit("sign-out")
    return redirect(url_for(".sign_in"), 303)
