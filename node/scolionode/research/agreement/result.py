"""All that one call found, as JSON, as text and as a page."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import asdict
from datetime import date
from io import BytesIO
from typing import Any

from PIL import Image

from scolio.measurements.catalogue import film_definitions
from scolionode.dicom.identity import VERSION
from scolionode.outputs.wording import DISCLAIMER
from scolionode.research import plots
from scolionode.research.agreement.analysis import Figures, Pair, between_readers, by_group, flat_agreement
from scolionode.research.agreement.matching import LeftOut
from scolionode.research.agreement.readings import COBB, Readings
from scolionode.research.bootstrap import Estimate

_WORST = 6
_PICTURE_SIZE = (1400, 1100)


class Result:
    """It needs a Cobb angle of the model's for at least one pair."""

    def __init__(self, readings: Readings, pairs: Sequence[Pair], left_out: Sequence[LeftOut], model: str) -> None:
        self.readings, self.pairs, self.left_out, self.model_version = readings, pairs, left_out, model
        angles = [pair for pair in pairs if pair.name == COBB]
        self.cobb, self.groups, self.readers = Figures.of(angles), by_group(angles), between_readers(angles)
        self.others = {
            definition: Figures.of(found)
            for definition in film_definitions()
            if definition.name != COBB and (found := [pair for pair in pairs if pair.name == definition.name])
        }
        self.refused = [pair for pair in pairs if pair.model is None]
        self.worst = sorted((pair for pair in angles if pair.model is not None), key=lambda pair: -pair.error)[:_WORST]

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema_version": 1,
            "model_version": self.model_version,
            "rows": len(self.readings.rows),
            **self.cobb.to_dict(),
            "columns": self.readings.columns,
            "groups": {kind: {name: by[name].to_dict() for name in by} for kind, by in self.groups.items()},
            "readers": {name: flat_agreement(figures) for name, figures in self.readers.items()},
            "measurements": {definition.name: figures.to_dict() for definition, figures in self.others.items()},
            "left_out": list(map(asdict, self.left_out)),
            "values": [pair.to_dict() for pair in self.pairs],
        }

    def text(self) -> str:
        found = self.cobb.agreement
        limits = _number(found.lower_limit.value, "°"), _number(found.upper_limit.value, "°")
        rows = {
            "Mean error": _with_interval(found.mae, "°"),
            "Bias, model less readers": _with_interval(found.bias, "°"),
            "Limits of agreement": " to ".join(dict.fromkeys(limits)),
            "ICC": _with_interval(found.icc, ""),
            "Within 5°": _with_interval(found.within_5, "%"),
            "Not measured": _with_interval(self.cobb.refusals, "%"),
        }
        head = f"Cobb angle of {found.pairs} of {self.cobb.cases} cases, with 95% intervals:"
        return "\n".join([head, *(f"  {name:26}{value}" for name, value in rows.items())])

    def page(self, readings_name: str, pictures: Sequence[bytes]) -> str:
        """`pictures` has a PNG for each of `worst`. The page loads nothing from anywhere."""
        pages = plots.TEMPLATES
        pages.filters |= {"number": _number, "interval": _interval}
        return pages.get_template("agreement.html").render(
            vars(self),
            pictures=list(map(_jpeg, pictures)),
            readings_name=readings_name,
            plots=plots,
            today=date.today(),
            version=VERSION,
            disclaimer=DISCLAIMER,
        )


def _number(value: float | None, unit: str) -> str:
    if value is None:
        return "n/a"
    digits = {"%": 0, "": 3}.get(unit, 1)
    return f"{round(value * (100 if unit == '%' else 1), digits) + 0.0:.{digits}f}{unit}"


def _interval(estimate: Estimate, unit: str) -> str:
    return "" if estimate.low is None else f"{_number(estimate.low, unit)} to {_number(estimate.high, unit)}"


def _with_interval(estimate: Estimate, unit: str) -> str:
    return f"{_number(estimate.value, unit)} ({_interval(estimate, unit)})".removesuffix(" ()")


def _jpeg(png: bytes) -> str:
    if not png:
        return ""
    picture, file = Image.open(BytesIO(png)).convert("RGB"), BytesIO()
    picture.thumbnail(_PICTURE_SIZE)
    picture.save(file, "JPEG", quality=85)
    return b64encode(file.getvalue()).decode()
