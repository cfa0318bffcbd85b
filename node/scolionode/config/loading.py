"""Reads the YAML file, and says what is wrong with it."""

import difflib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from scolio.image.vocabulary import Vocabulary
from scolionode.config.fields import ConfigError, Section
from scolionode.config.schema import Config
from scolionode.config.selection import Selection
from scolionode.config.store import StoreSettings

_MAX_BYTES = 2**20
_SPACES = "[ \xa0\u2000-\u200b\u202f\u205f\u3000]+"
_ODD_SPACES = re.compile(rf"(?:^|(?<=[-:,\[{{\ufeff])){_SPACES}|{_SPACES}(?=[#:,\]}}\r]|$)", re.MULTILINE)
_NAMING_KEYS = ("ae_title", "name", "send_to", "search")
_CURES = {
    "missing": "this key is missing; add it",
    "too_short": "this list is empty; add an entry",
    "model_type": "write keys with values here, each as 'key: value' with a space after the colon",
    "string_type": "write one value here, in quotes if it holds a colon or brackets",
    "path_type": "write one path here",
    "bool_parsing": "write true or false",
    "bool_type": "write true or false",
    "int_parsing": "write a whole number, with no unit",
    "int_type": "write a whole number",
    "float_parsing": "write a number such as 1.5, with no unit",
    "float_type": "write a number",
}


S = TypeVar("S", bound=Section)


class _StoreOnly(StoreSettings):
    model_config = ConfigDict(extra="ignore")


class _SelectionOnly(Section):
    model_config = ConfigDict(extra="ignore")
    selection: Selection


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text for the schema to convert. YAML's own guess reads the AE title 0123 as 83, NO as false."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue
            if key.value in seen:
                problem = f"the key {key.value} is given twice; keep one, or start a new list entry with '- '"
                raise yaml.constructor.ConstructorError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
            if key.value in _NAMING_KEYS and isinstance(value, yaml.ScalarNode) and value.value:
                value.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


for _tag in ("bool", "int", "float", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_scalar)  # type: ignore[type-var]


def load(path: Path) -> Config:
    """Raises `ConfigError`."""
    return _load(path, Config)


def load_store(path: Path) -> StoreSettings:
    """Those keys alone, for a command that is run without the node's other secrets. Raises `ConfigError`."""
    return _load(path, _StoreOnly)


def load_vocabulary(path: Path) -> Vocabulary:
    """With the file's `selection.words`. Raises `ConfigError`."""
    return _load(path, _SelectionOnly).selection.vocabulary


def _load(path: Path, schema: type[S]) -> S:
    try:
        with path.open("rb") as file:
            text = file.read(_MAX_BYTES + 1)
        if len(text) > _MAX_BYTES:
            raise ConfigError(f"{path}: this is too large to be the configuration; check the path")
        return schema.model_validate(
            yaml.load(_with_plain_spaces(text), _Loader) or {}, context={"folder": path.absolute().parent}
        )
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}; 'scolionode init' writes a configuration") from None
    except yaml.MarkedYAMLError as error:
        raise ConfigError(f"{path}: {_syntax(error)}") from None
    except yaml.reader.ReaderError as error:
        line = text[: error.position].count(b"\n") + 1
        raise ConfigError(f"{path}: near line {line}: this is not plain UTF-8 text; save the file as UTF-8") from None
    except ValidationError as error:
        raise ConfigError(f"{path}: {_explain(min(error.errors(), key=_rank))}") from None


def _with_plain_spaces(data: bytes) -> str:
    """Text that is pasted from a web page has no-break spaces. Those inside a value, such as a password, stay."""
    text: str = yaml.reader.Reader(data).buffer[:-1]
    return _ODD_SPACES.sub(lambda spaces: " " * len(spaces[0].replace("\u200b", "")), text)


def _syntax(error: yaml.MarkedYAMLError) -> str:
    place = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
    problem = str(error.problem)
    if isinstance(error, yaml.constructor.ConstructorError):
        return place + problem
    if "'\\t'" in problem:
        return f"{place}YAML does not allow a tab here; use spaces"
    if "escape" in problem:
        return f"{place}a backslash is special in double quotes; use single quotes"
    return f"{place}{problem}; check the indentation, brackets and quotes on this line and the one before"


def _rank(error: ErrorDetails) -> int:
    """A misspelt key also shows as a missing one, and a bad entry as a short list: the cause goes first."""
    return {"extra_forbidden": 0, "missing": 2, "too_short": 2}.get(error["type"], 1)


def _explain(error: ErrorDetails) -> str:
    place = error["loc"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
    if error["type"] == "extra_forbidden":
        cure = _unknown_key(place)
    else:
        cure = _CURES.get(error["type"], error["msg"].removeprefix("Value error, ").replace("Input should", "it must"))
    return f"{key if key.isprintable() else ascii(key)}: {cure}" if key else cure


def _unknown_key(place: tuple[int | str, ...]) -> str:
    section: type[BaseModel] = Config
    for part in place[:-1]:
        if isinstance(part, str):
            section = next(_sections(section.model_fields[part].annotation))
    key, known = str(place[-1]), list(section.model_fields)
    if ":" in key:
        return "put a space after the colon"
    if key in Config.model_fields:
        return "unknown key here; if it is the top-level one, remove its indentation"
    if close := difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.7):
        return f"unknown key; did you mean {close[0]}?"
    return f"unknown key; check its indentation, or use one of: {', '.join(known)}"


def _sections(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections(argument)
