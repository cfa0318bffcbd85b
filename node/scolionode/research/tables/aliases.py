"""Rows with no ID, UID, path or date in them."""

import hmac
import json
import os
import re
import secrets
from collections.abc import Callable, Iterable
from datetime import date
from pathlib import Path

from scolionode.research.errors import CallError
from scolionode.research.patients import PlacedVisit
from scolionode.research.tables.study import Row

_LEFT_OUT = {"person", "patient_issuer", "birth_date", "study_uid", "accession", "sop_instance_uid", "source"}
_DAYS = {"study_date": "day", "prior_date": "prior_day"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LETTERS = str.maketrans("0123456789abcdef", "BCDFGHJKLMNPRSTV")
"""An alias of consonants is never taken for a number, a date or a name."""
_SHORTEST_KEY = 16


class Aliases:
    """An alias is an HMAC, so nobody without the key can test a guess at whose it is."""

    def __init__(self, key: bytes) -> None:
        self._key = key

    def columns(self, columns: Iterable[str]) -> list[str]:
        return [_DAYS.get(name, name) for name in columns if name not in _LEFT_OUT]

    def of_patient(self, visit: PlacedVisit) -> str:
        return self._alias("patient", *visit.patient)

    def row(self, row: Row, visit: PlacedVisit) -> Row:
        def day(found: date) -> int | None:
            return (found - visit.first_day).days if visit.first_day else None

        def cell(value: object) -> object:
            if isinstance(value, str):
                return _DATE.sub(lambda found: f"day {day(date.fromisoformat(found[0]))}", value)
            return day(value) if isinstance(value, date) else value

        unit = row["xray_unit"]
        replaced: Row = {
            "patient_id": self.of_patient(visit),
            "xray_unit": unit if unit in ("", "unknown") else self._alias("unit", str(unit))[:6],
            "model_version": row["model_version"],
        }
        kept = (name for name in row if name not in _LEFT_OUT and name not in replaced)
        return {_DAYS.get(name, name): cell(row[name]) for name in kept} | replaced

    def _alias(self, *values: str) -> str:
        return hmac.new(self._key, json.dumps(values).encode(), "sha256").hexdigest()[:16].translate(_LETTERS)


def key_in(path: Path, tell: Callable[[str], None]) -> bytes:
    """A file that does not exist is made."""
    try:
        if made := not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(f"{secrets.token_hex(32)}\n")
        key = path.read_bytes().strip()
    except OSError as error:
        raise CallError(f"{path}: {error.strerror}; give another file for the key", "--key-file") from None
    if len(key) < _SHORTEST_KEY:
        message = f"a key of under {_SHORTEST_KEY} characters can be guessed; give a new name, and one is made there"
        raise CallError(message, "--key-file")
    tell(f"The {'new ' * made}key of the aliases is in {path} and must never go with the tables.")
    return key
