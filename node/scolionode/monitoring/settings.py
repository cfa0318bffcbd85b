"""The `logging` and `monitoring` sections of the node's YAML file."""

from typing import Literal

from pydantic import BaseModel


class LogSettings(BaseModel):
    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["text", "json"] = "text"


class MonitoringSettings(BaseModel):
    host: str = "127.0.0.1"
    port: int = 9464
