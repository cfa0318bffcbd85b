"""The `web` section of the node's YAML file."""

from pydantic import BaseModel


class WebSettings(BaseModel):
    host: str = "127.0.0.1"
    port: int = 8080
