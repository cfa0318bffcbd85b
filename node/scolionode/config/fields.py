"""The kinds of value that every section of the configuration is made of."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

import click
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationInfo,
    model_validator,
)

T = TypeVar("T")


class ConfigError(click.ClickException):
    """A mistake in the configuration. The message is one line: the file, the key and the cure."""


class Section(BaseModel):
    """A mapping with known keys. A key with no value has its default."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True, allow_inf_nan=False
    )
    never_blank: ClassVar[tuple[str, ...]] = ()
    """Keys whose default is too permissive to get by leaving a line unfinished."""

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key in cls.never_blank:
            if data.get(key, True) in (None, "", []):
                raise ValueError(f"{key} is empty; give it a value, or remove the key")
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}


def _ae_title(title: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title):
        raise ValueError(f"{title!r} is no AE title; use 1 to 16 ASCII characters and no backslash")
    return title


def _host(host: str) -> str:
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*(%\w+)?", host, re.ASCII):
        raise ValueError(f"{host!r} is no host; write a name or an IP address alone, with the port under its own key")
    return host


def beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / os.path.expanduser(path)  # noqa: PTH111 - Path.expanduser raises for an unknown user


def _secret(value: Any, info: ValidationInfo) -> Any:
    match value:
        case {"file": str() | Path() as name} if len(value) == 1:
            path = beside_the_file(Path(name), info)
            try:
                value = path.read_text("utf-8-sig").rstrip("\r\n")
            except OSError as error:
                raise ValueError(f"cannot read {path}: {error.strerror}") from None
            except UnicodeError:
                raise ValueError(f"save {path} as UTF-8") from None
        case {"env": str(name)} if len(value) == 1:
            if name not in os.environ:
                raise ValueError(f"set the environment variable {name}")
            value = os.environ[name]
        case dict() | list():
            raise ValueError("write {file: PATH} or {env: NAME}")
    if value == "":
        raise ValueError("the secret is empty; give it a value")
    return value


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _as_list(value: Any) -> Any:
    return value if value is None or isinstance(value, list | tuple) else [value]


AETitle = Annotated[str, AfterValidator(_ae_title)]
Host = Annotated[str, Field(max_length=253), AfterValidator(_host)]
Port = Annotated[int, Field(ge=0, le=65535)]
"""To listen on. 0 takes any free one."""
FilePath = Annotated[Path, AfterValidator(beside_the_file)]
"""Relative to the configuration file."""
Secret = Annotated[SecretStr, BeforeValidator(_secret)]
"""`{file: PATH}`, `{env: NAME}`, or the text itself."""
Listed = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
"""A list. One item may go without brackets."""
AnyCase = Annotated[T, BeforeValidator(_lower)]
