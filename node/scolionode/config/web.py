"""The `web` section of the node's YAML file."""

import re
from ipaddress import ip_address
from typing import Annotated, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from scolionode.config.fields import AnyCase, FilePath, Host, Listed, Port, Secret, Section
from scolionode.config.tls import ServerTls

MIN_PASSWORD = 8
LONGEST_NAME = 64

Role = Literal["viewer", "reviewer", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each may do all that those before it may."""


class User(Section):
    name: str = Field(min_length=1, max_length=LONGEST_NAME)
    full_name: str = Field(default="", max_length=LONGEST_NAME)
    """What a signed report calls its author. A user without it cannot sign."""
    role: AnyCase[Role] = "viewer"
    password: Secret | None = None
    password_hash: Secret | None = None

    @field_validator("password")
    @classmethod
    def _is_long_enough(cls, password: SecretStr | None) -> SecretStr | None:
        if password and len(password) < MIN_PASSWORD:
            raise ValueError(f"the password is too short; use {MIN_PASSWORD} characters or more")
        if password and _is_hash(password):
            raise ValueError("this is a hash; put it under password_hash")
        return password

    @field_validator("password_hash")
    @classmethod
    def _is_whole(cls, hashed: SecretStr | None) -> SecretStr | None:
        if hashed and not _is_hash(hashed):
            raise ValueError("this is no hash; give the whole line that `scolionode hash-password` prints")
        return hashed

    @model_validator(mode="after")
    def _has_one_password(self) -> Self:
        if bool(self.password) == bool(self.password_hash):
            raise ValueError("give either password_hash, from `scolionode hash-password`, or password")
        return self


def _is_hash(secret: SecretStr) -> bool:
    return bool(re.fullmatch(r"scrypt:\d+:\d+:\d+\$\w+\$[\da-f]{128}", secret.get_secret_value()))


def _https(url: str) -> str:
    parts = urlsplit(url)
    if not parts.hostname or not (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname))):
        raise ValueError("write an address that starts with https://")
    return url.removesuffix("/.well-known/openid-configuration").rstrip("/")


class SingleSignOn(Section):
    """An OpenID Connect provider."""

    issuer: Annotated[str, AfterValidator(_https)]
    client_id: str = Field(min_length=1)
    client_secret: Secret
    roles: dict[AnyCase[Role], Listed[str]] = Field(min_length=1)
    """The groups that give each role. A person in none of them cannot sign in."""
    groups_claim: str = "groups"
    scopes: Listed[str] = ("profile",)
    page_url: Annotated[str, AfterValidator(_https)] | None = None
    """The page's address as browsers know it, when it is behind a proxy."""
    ca: FilePath | None = None

    def role_of(self, groups: list[str]) -> Role | None:
        held = set(map(_group_key, groups))
        return next((role for role in reversed(ROLES) if held & set(map(_group_key, self.roles.get(role, ())))), None)


def _group_key(group: str) -> str:
    """Keycloak puts a slash before a group's path, and an object ID may be typed in either case.

    The rest of a path counts: `/guests/admins` is not `admins`.
    """
    return group.lower() if re.fullmatch(r"[\da-fA-F]{8}(-[\da-fA-F]+){4}", group) else group.removeprefix("/")


class WebSettings(Section):
    host: Host = "127.0.0.1"
    port: Port = 8080
    users: Listed[User] = ()
    single_sign_on: SingleSignOn | None = None
    tls: ServerTls | None = None
    idle_minutes: float = Field(default=30, gt=0, le=10080)
    """A user who does nothing for this long is signed out."""

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if not self.users and not self.single_sign_on:
            raise ValueError("the page needs a login; add users: [{name: admin, role: admin, password: {file: FILE}}]")
        if len({user.name for user in self.users}) < len(self.users):
            raise ValueError("two users have the same name; give each their own")
        if not self.tls and not is_loopback(self.host):
            raise ValueError(
                f"the page shows patient data, so on {self.host} it needs TLS; "
                "add tls: {certificate: FILE, key: FILE}, or use host 127.0.0.1"
            )
        return self


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
