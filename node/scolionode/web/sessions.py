"""Who is signed in. Flask-Session keeps that in the database, so any node serves any browser."""

import hmac
from dataclasses import astuple, dataclass
from datetime import timedelta
from typing import Any, Literal

from flask import Flask, Request, g, request, session
from flask_session.base import ServerSideSession, ServerSideSessionInterface
from flask_wtf.csrf import generate_csrf

from scolionode.config.web import ROLES, Role, WebSettings
from scolionode.store import sign_ins
from scolionode.store.errors import StoreError
from scolionode.store.store import Store


@dataclass(frozen=True)
class Notice:
    """What a button did, for the top of the next page."""

    text: str
    tone: Literal["good", "warn", "bad"] = "good"


@dataclass
class Session:
    """That of the current request."""

    user: str
    """The name in the audit record, which no other person has."""
    full_name: str
    """Empty when no person's name is known."""
    role: Role

    @property
    def token(self) -> str:
        """Goes in every form, to prove that the form is ours."""
        return str(generate_csrf())

    @property
    def notice(self) -> Notice | None:
        return Notice(*session["notice"]) if "notice" in session else None

    @notice.setter
    def notice(self, notice: Notice) -> None:
        session["notice"] = astuple(notice)

    def take_notice(self) -> Notice | None:
        return Notice(*session.pop("notice")) if "notice" in session else None

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


class Sessions(ServerSideSessionInterface):
    """Flask-Session's own SQL backend would bring a second engine, outside the store's lock and migrations."""

    def __init__(self, app: Flask, store: Store, settings: WebSettings) -> None:
        super().__init__(app, key_prefix="", permanent=False, serialization_format="json")
        self._store, self._settings, self._idle_seconds = store, settings, settings.idle_minutes * 60
        self._key = app.secret_key = store.key("page")
        app.config.update(
            # Browsers share a host's cookies among its ports, and two stores must not sign each other's users out.
            SESSION_COOKIE_NAME=f"scolionode-{store.identity[:8]}",
            SESSION_COOKIE_SAMESITE="Lax",
            SESSION_REFRESH_EACH_REQUEST=False,
            WTF_CSRF_TIME_LIMIT=None,
        )

    def start(self, person: Session) -> None:
        session.clear()
        session.update(person=astuple(person), login=self._login_of(person.user))
        self.regenerate(session)
        generate_csrf()  # Now, so that two first requests cannot each make their own.

    def find(self, *, renew: bool) -> Session | None:
        """Raises `StoreError`."""
        if "session_error" in g:
            raise g.session_error
        if "person" not in session or session["login"] != self._login_of(session["person"][0]):
            return None
        # A write for every request would hold up the films.
        if renew and g.session_seconds < self._idle_seconds - min(10, self._idle_seconds / 20):
            sign_ins.renew_session(self._store, g.stored_session, self._idle_seconds)
        return Session(*session["person"])

    def has_expired(self) -> bool:
        """For a request without a session: whether its browser had one, and not only a single sign-on under way."""
        return self.get_cookie_name(self.app) in request.cookies and ("person" in session or not session)

    def should_set_cookie(self, app: Flask, session: Any) -> bool:
        """Only for a new session, so that a slow answer to an earlier one cannot replace it."""
        return bool(session.sid != g.get("stored_session"))

    def get_cookie_secure(self, app: Flask) -> bool:
        """Behind a proxy that does the TLS, only these two addresses tell of it."""
        page = self._settings.single_sign_on and self._settings.single_sign_on.page_url
        return request.is_secure or any((url or "").startswith("https:") for url in (request.origin, page))

    def open_session(self, app: Flask, request: Request) -> ServerSideSession:
        try:
            return super().open_session(app, request)
        except StoreError as error:
            g.session_error = error  # The probes and the page that explains it must still be served.
            return self.session_class(sid=self._generate_sid(self.sid_length))

    def _login_of(self, user: str) -> str:
        """A digest of what the configuration says of a user. A new password or role thus ends their sessions."""
        if listed := next((each for each in self._settings.users if each.name == user), None):
            secret = listed.password_hash or listed.password
            facts: Any = listed.role, listed.full_name, secret and secret.get_secret_value()
        else:
            sign_on = self._settings.single_sign_on
            facts = sign_on and (sign_on.issuer, sign_on.client_id, sign_on.groups_claim, sorted(sign_on.roles.items()))
        return hmac.new(self._key, repr(facts).encode(), "sha256").hexdigest()

    def _retrieve_session_data(self, store_id: str) -> dict[str, Any] | None:
        if not (found := sign_ins.find_session(self._store, store_id)):
            return None
        g.stored_session, (content, g.session_seconds) = store_id, found
        return dict(self.serializer.decode(content))

    def _upsert_session(self, session_lifetime: timedelta, session: ServerSideSession, store_id: str) -> None:
        content = self.serializer.encode(session)
        if store_id == g.get("stored_session"):
            sign_ins.change_session(self._store, store_id, content)
        else:
            sign_ins.start_session(self._store, store_id, content, self._idle_seconds)

    def _delete_session(self, store_id: str) -> None:
        if store_id == g.get("stored_session"):
            sign_ins.end_session(self._store, store_id)
