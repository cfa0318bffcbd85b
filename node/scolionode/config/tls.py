"""Certificates for either end of a TLS connection. The files are read when a context is made."""

import ssl
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from scolionode.config.fields import ConfigError, FilePath, Host, Secret, Section


class _Tls(Section):
    certificate: FilePath | None = None
    key: FilePath | None = None
    """None when the certificate's file holds it too."""
    key_password: Secret | None = None
    ca: FilePath | None = None

    @model_validator(mode="after")
    def _has_its_files(self) -> Self:
        if self.key and not self.certificate:
            raise ValueError("a key needs its certificate; add certificate")
        for name, path in (("certificate", self.certificate), ("key", self.key), ("ca", self.ca)):
            if path and not path.is_file():
                raise ValueError(f"the {name} file {path} does not exist; correct its path")
        return self

    def _loaded(self, context: ssl.SSLContext) -> ssl.SSLContext:
        context.minimum_version = ssl.TLSVersion.TLSv1_2
        try:
            if self.certificate:
                # Given no password at all, OpenSSL would ask for one on the terminal.
                password = self.key_password.get_secret_value() if self.key_password else ""
                context.load_cert_chain(self.certificate, self.key, password)
        except OSError as error:
            cure = "it must be PEM, with a readable key that matches it, and key_password if that is encrypted"
            raise _unusable(self.certificate, error, cure) from None
        try:
            if self.ca:
                context.load_verify_locations(self.ca)
        except OSError as error:
            raise _unusable(self.ca, error, "it must hold PEM certificates") from None
        return context


def _unusable(path: Path | None, error: OSError, cure: str) -> ConfigError:
    return ConfigError(f"tls: cannot use {path} ({error.strerror}); {cure}")


class ServerTls(_Tls):
    """With `ca`, every client must show a certificate that it signed."""

    certificate: FilePath

    def context(self) -> ssl.SSLContext:
        """Raises `ConfigError`."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.verify_mode = ssl.CERT_REQUIRED if self.ca else ssl.CERT_NONE
        return self._loaded(context)


class ClientTls(_Tls):
    """The server's certificate is always checked: against `ca`, or else the system's authorities."""

    server_name: Host | None = None
    """The name in the server's certificate, when that is not its host."""

    def context(self) -> ssl.SSLContext:
        """Raises `ConfigError`."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if not self.ca:
            context.load_default_certs()
        return self._loaded(context)


def _switch(value: Any) -> Any:
    if not isinstance(value, str | bool):
        return value
    return {"true": {}, "yes": {}, "on": {}, "false": None, "no": None, "off": None}.get(str(value).lower(), value)


OptionalClientTls = Annotated[ClientTls | None, BeforeValidator(_switch)]
"""A section, or just true or false."""
