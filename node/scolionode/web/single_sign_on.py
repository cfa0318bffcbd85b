"""Signing in through the hospital's OpenID Connect provider: the code flow with PKCE, done by Authlib."""

import logging
from functools import reduce
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.flask_client import OAuth
from flask import Blueprint, Flask, current_app, request, session, url_for
from flask.typing import ResponseReturnValue
from joserfc.errors import JoseError

from scolionode.config.web import SingleSignOn
from scolionode.web.access import admit, sign_in_page
from scolionode.web.context import current_node

_PROVIDER_ERRORS = (AuthlibBaseError, JoseError, OSError, RuntimeError, ValueError)

_log = logging.getLogger(__name__)

blueprint = Blueprint("single_sign_on", __name__)


def offer(app: Flask, settings: SingleSignOn) -> None:
    client = OAuth(app).register(
        "hospital",
        client_id=settings.client_id,
        client_secret=settings.client_secret.get_secret_value(),
        server_metadata_url=f"{settings.issuer}/.well-known/openid-configuration",
        client_kwargs={
            "scope": " ".join(dict.fromkeys(("openid", *settings.scopes))),
            "code_challenge_method": "S256",
            "default_timeout": 20,
            "verify": str(settings.ca) if settings.ca else True,
        },
    )
    app.extensions["single_sign_on"] = client, settings
    app.register_blueprint(blueprint)


@blueprint.get("/login/sso")
def begin() -> ResponseReturnValue:
    client, settings = current_app.extensions["single_sign_on"]
    session["next"] = request.args.get("next", "")
    try:
        return client.authorize_redirect((settings.page_url or request.host_url.rstrip("/")) + url_for(".finish"))
    except _PROVIDER_ERRORS as error:
        _log.warning("The single sign-on provider cannot be used: %s", error)
        return sign_in_page("The hospital's sign-on does not answer. The node's log says why."), 502


@blueprint.get("/login/sso/done")
def finish() -> ResponseReturnValue:
    client, settings = current_app.extensions["single_sign_on"]
    try:
        claims = _claims(client, settings)
    except _PROVIDER_ERRORS as error:
        _log.warning("A single sign-on failed: %r", error)
        return _refused("The hospital's sign-on did not succeed. Try again.")
    user = f"sso:{claims['sub']}"
    if not (role := settings.role_of(_groups(claims, settings.groups_claim))):
        return _refused("Your account is in no group that may use this page. Ask its admin.", user=user)
    name = str(claims.get("name") or claims.get("preferred_username") or claims["sub"])[:64]
    return admit(user, name, role, session.pop("next", ""))


def _claims(client: Any, settings: SingleSignOn) -> dict[str, Any]:
    token = client.authorize_access_token()
    claims = dict(token.get("userinfo") or {})
    if "sub" not in claims:
        raise ValueError("the provider sent no ID token")
    # Some providers put a scope's claims in the ID token, and others only behind this endpoint.
    if not _groups(claims, settings.groups_claim) and client.server_metadata.get("userinfo_endpoint"):
        more = client.userinfo(token=token)
        if more.get("sub") == claims["sub"]:
            return {**more, **claims}
    return claims


def _groups(claims: dict[str, Any], name: str) -> list[str]:
    """A name with dots may be a path, as Keycloak's `realm_access.roles` is."""
    nested: Any = reduce(lambda at, key: at.get(key) if isinstance(at, dict) else None, name.split("."), claims)  # type: ignore[arg-type,return-value]
    found = claims.get(name, nested)
    return found if isinstance(found, list) else [found] if found else []


def _refused(problem: str, **who: str) -> ResponseReturnValue:
    current_node().store.audit("sign-in-failed", address=request.remote_addr, **who)
    return sign_in_page(problem), 403
