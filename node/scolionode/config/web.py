"""The `web` section of the node's YAML file."""

from ipaddress import ip_address
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from scolionode.config.fields import Host, Listed, Port, Secret, Section
from scolionode.config.tls import ServerTls

MIN_PASSWORD = 8


class User(Section):
    name: str = Field(min_length=1, max_length=64)
    password: Secret

    @field_validator("password")
    @classmethod
    def _is_long_enough(cls, password: SecretStr) -> SecretStr:
        if len(password) < MIN_PASSWORD:
            raise ValueError(f"the password is too short; use {MIN_PASSWORD} characters or more")
        return password


class WebSettings(Section):
    host: Host = "127.0.0.1"
    port: Port = 8080
    users: Listed[User] = ()
    tls: ServerTls | None = None
    idle_minutes: float = Field(default=30, gt=0, le=10080)
    """A user who does nothing for this long is signed out."""

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if not self.users:
            raise ValueError("the page needs a login; add users: [{name: admin, password: {file: admin-password}}]")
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
