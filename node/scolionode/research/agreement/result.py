"""All that one call found, as JSON, as text and as a page."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from datetime import date
from io import BytesIO
from typing import Any

from PIL import Image

from scolionode.dicom.identity import VERSION
from scolionode.outputs.wording import DISCLAIMER
from scolionode.research import plots
from scolionode.research.agreement.analysis import Figures, Pair, between_readers, by_group, flat_agreement
from scolionode.research.agreement.matching import UnusedRow
from scolionode.research.agreement.quantities import CURVES, QUANTITIES
from scolionode.research.agreement.readings import Readings
from scolionode.research.bootstrap import Estimate

_WORST = 6
_PICTURE_SIZE = (1400, 1100)


class AgreementResult:
    """It needs a Cobb angle of the model's for at least one pair."""

    def __init__(self, readings: Readings, pairs: Sequence[Pair], left_out: Sequence[UnusedRow], model: str) -> None:
        self.readings, self.pairs, self.left_out, self.model_version = readings, pairs, left_out, model
        of_quantity = defaultdict(list)
        for pair in pairs:
            of_quantity[pair.name].append(pair)
        self.leading = next(name for name in CURVES if any(pair.model is not None for pair in of_quantity[name]))
        """What the main figures are of: the largest angle, unless the readings give only one region's."""
        angles = of_quantity[self.leading]
        self.cobb = Figures.of(angles, at_thresholds=True)
        self.groups, self.readers = by_group(angles), between_readers(angles)
        others = (name for name in QUANTITIES if name != self.leading and of_quantity[name])
        self.others = {name: Figures.of(of_quantity[name]) for name in others}
        unused = {row.line for row in left_out}
        self.bad_cells = [
            UnusedRow(row.line, row.label, "unusable", reason)
            for row in readings.rows
            if row.line not in unused
            for reason in row.bad_cells
        ]
        self.refused = [pair for pair in pairs if pair.model is None]
        self.worst = sorted((pair for pair in angles if pair.model is not None), key=lambda pair: -pair.error)[:_WORST]

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema_version": 1,
            "model_version": self.model_version,
            "rows": len(self.readings.rows),
            "measurement": self.leading,
            **self.cobb.to_dict(),
            "columns": self.readings.columns,
            "groups": {kind: {name: by[name].to_dict() for name in by} for kind, by in self.groups.items()},
            "readers": {name: flat_agreement(figures) for name, figures in self.readers.items()},
            "measurements": {name: figures.to_dict() for name, figures in self.others.items()},
            "left_out": list(map(asdict, self.left_out)),
            "bad_cells": list(map(asdict, self.bad_cells)),
            "values": [pair.to_dict() for pair in self.pairs],
        }

    def text(self) -> str:
        curves = {self.leading: self.cobb} | {name: self.others[name] for name in CURVES if name in self.others}
        return "\n\n".join(_text(QUANTITIES[name].label, figures) for name, figures in curves.items())

    def page(self, readings_name: str, pictures: Sequence[bytes]) -> str:
        """`pictures` has a PNG for each of `worst`. The page loads nothing from anywhere."""
        pages = plots.TEMPLATES
        pages.filters |= {"number": _number, "interval": _interval}
        return pages.get_template("agreement.html").render(
            vars(self),
            pictures=list(map(_jpeg, pictures)),
            readings_name=readings_name,
            plots=plots,
            quantities=QUANTITIES,
            curves=CURVES,
            today=date.today(),
            version=VERSION,
            disclaimer=DISCLAIMER,
        )


def _text(label: str, figures: Figures) -> str:
    found = figures.agreement
    limits = _number(found.lower_limit.value, "°"), _number(found.upper_limit.value, "°")
    rows = {
        "Mean error": _with_interval(found.mae, "°"),
        "Bias, model less readers": _with_interval(found.bias, "°"),
        "Limits of agreement": " to ".join(dict.fromkeys(limits)),
        "ICC": _with_interval(found.icc, ""),
        "Within 5°": _with_interval(found.within_5, "%"),
        "Not measured": _with_interval(figures.refusals, "%"),
    }
    head = f"{label} of {found.pairs} of {figures.cases} cases, from {found.patients} patients, with 95% intervals:"
    return "\n".join([head, *(f"  {name:26}{value}" for name, value in rows.items())])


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
