"""The `logging` and `monitoring` sections of the node's YAML file."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from scolionode.config.fields import Host, Port, Section

_ANY_CASE = BeforeValidator(lambda word: str(word).lower())


class LogSettings(Section):
    level: Annotated[Literal["debug", "info", "warning", "error"], _ANY_CASE] = "info"
    format: Annotated[Literal["text", "json"], _ANY_CASE] = "text"


class MonitoringSettings(Section):
    """A port with `/healthz`, `/readyz` and `/metrics` alone. They hold no patient data, so it needs no TLS."""

    host: Host = "127.0.0.1"
    port: Port = 9464
