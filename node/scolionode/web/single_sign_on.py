"""Signing in through the hospital's OpenID Connect provider: the code flow with PKCE, done by Authlib."""

import json
import logging
from contextlib import suppress
from typing import Any

from authlib.common.encoding import urlsafe_b64decode
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.flask_client import OAuth
from flask import Blueprint, Flask, current_app, request, session, url_for
from flask.typing import ResponseReturnValue
from joserfc.errors import JoseError

from scolionode.config.web import LONGEST_NAME, SingleSignOn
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
    session["next"] = wanted = request.args.get("next", "")
    way_back = (settings.page_url or request.host_url.rstrip("/")) + url_for(".finish")
    try:
        # Workstations are shared, and the provider may still know whoever signed out here, or walked away.
        return client.authorize_redirect(way_back, prompt="login")
    except _PROVIDER_ERRORS as error:
        _log.warning("The single sign-on provider cannot be used: %s", error)
        return sign_in_page("The hospital's sign-on does not answer. The node's log says why.", wanted), 502


@blueprint.get("/login/sso/done")
def finish() -> ResponseReturnValue:
    client, settings = current_app.extensions["single_sign_on"]
    try:
        claims = _claims(client, settings)
    except _PROVIDER_ERRORS as error:
        _log.warning("A single sign-on failed: %r", error)
        return _refused("The hospital's sign-on did not succeed. Try again.")
    user, groups = f"sso:{claims['sub']}", _groups(claims, settings.groups_claim)
    if not (role := settings.role_of(groups or [])):
        _log.warning("A single sign-on gave no role: %s", _why_no_role(claims, groups, settings.groups_claim))
        return _refused("Your account is in no group that may use this page. Ask its admin.", user=user)
    return admit(user, _full_name(claims), role, session.pop("next", ""))


def _claims(client: Any, settings: SingleSignOn) -> dict[str, Any]:
    """Providers differ in where they put a claim. Keycloak has its roles in the access token alone."""
    token = client.authorize_access_token()
    claims = dict(token.get("userinfo") or {})
    if "sub" not in claims:
        raise ValueError("the provider sent no ID token")
    # It may be no JWT. It needs no signature check, since it came straight from the provider beside the ID token.
    with suppress(LookupError, TypeError, ValueError):
        payload = urlsafe_b64decode(token["access_token"].split(".")[1].encode())
        claims = _joined(claims, dict(json.loads(payload)))
    lacking = not _groups(claims, settings.groups_claim) or not _full_name(claims)
    if lacking and client.server_metadata.get("userinfo_endpoint"):
        try:
            claims = _joined(claims, client.userinfo(token=token))
        except _PROVIDER_ERRORS as error:
            _log.warning("The single sign-on provider's userinfo cannot be read: %r", error)
    return claims


def _joined(claims: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    return {**more, **claims} if more.get("sub") == claims["sub"] else claims


def _groups(claims: dict[str, Any], name: str) -> list[str] | None:
    """None when the claim is missing. A name with dots may be a path, as Keycloak's `realm_access.roles` is."""
    nested: Any = claims
    for key in name.split("."):
        nested = nested.get(key) if isinstance(nested, dict) else None
    found = claims.get(name, nested)
    return None if found is None else [*map(str, found if isinstance(found, list) else [found])]


def _why_no_role(claims: dict[str, Any], groups: list[str] | None, name: str) -> str:
    if groups is not None:
        return f"the claim {name} holds {json.dumps(groups, ensure_ascii=False)}, and roles lists none of these"
    if name in claims.get("_claim_names", ()) or claims.get("hasgroups"):
        return f"the claim {name} is missing, because the person is in too many groups; use app roles instead"
    return f"the claim {name} is missing; check groups_claim and scopes. These came: {', '.join(sorted(claims))}"


def _full_name(claims: dict[str, Any]) -> str:
    """Empty when the provider gives only a login, which is no signature."""
    parts = [claims.get("name")] if claims.get("name") else [claims.get("given_name"), claims.get("family_name")]
    return " ".join(map(str, filter(None, parts))).strip()[:LONGEST_NAME]


def _refused(problem: str, **who: str) -> ResponseReturnValue:
    current_node().store.audit("sign-in-failed", address=request.remote_addr, **who)
    return sign_in_page(problem, session.get("next", "")), 403
