"""The `logging`, `monitoring` and `syslog` sections of the node's YAML file."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from scolionode.config.fields import Host, Port, Section
from scolionode.config.tls import OptionalClientTls

_ANY_CASE = BeforeValidator(lambda word: str(word).lower())


class LogSettings(Section):
    level: Annotated[Literal["debug", "info", "warning", "error"], _ANY_CASE] = "info"
    format: Annotated[Literal["text", "json"], _ANY_CASE] = "text"


class MonitoringSettings(Section):
    """A port with `/healthz`, `/readyz` and `/metrics` alone. They hold no patient data, so it needs no TLS."""

    host: Host = "127.0.0.1"
    port: Port = 9464


class SyslogSettings(Section):
    """A server that gets a copy of the audit record."""

    host: Host
    port: int = Field(default=514, ge=1, le=65535)
    protocol: Annotated[Literal["tcp", "udp"], _ANY_CASE] = "tcp"
    tls: OptionalClientTls = None

    @model_validator(mode="after")
    def _tls_is_tcp(self) -> Self:
        if self.tls and self.protocol == "udp":
            raise ValueError("tls needs protocol tcp")
        return self
