"""Every measurement and finding that a report can hold."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from scolio.measurements import definitions
from scolio.measurements.definition import Definition
from scolio.measurements.measurement import Code, TextFinding, private_code

OF_STUDY = {
    "flexibility": private_code("FLEXIBILITY", "Flexibility on bending"),
    "brace-correction": private_code("BRACE-CORR", "Correction in the brace"),
    "surgical-correction": private_code("SURGICAL-CORR", "Correction by surgery"),
    "height-gain-t1-t12": private_code("GAIN-T1-T12", "Yearly gain in height from T1 to T12"),
    "height-gain-t1-s1": private_code("GAIN-T1-S1", "Yearly gain in height from T1 to S1"),
    "lenke": private_code("LENKE", "Suggested Lenke type"),
    "srs-schwab": private_code("SRS-SCHWAB", "SRS-Schwab class"),
    "stable-vertebra": private_code("STABLE-VERTEBRA", "Stable vertebra"),
    "last-touched-vertebra": private_code("LAST-TOUCHED", "Last touched vertebra"),
    "wedged-vertebra": private_code("WEDGED-VERTEBRA", "Wedged vertebra"),
    "junctional-kyphosis": private_code("JUNCTIONAL-KYPH", "Proximal junctional kyphosis"),
    "risser": private_code("RISSER", "Risser grade"),
}
"""The codes of the measurements that need several films, and of the findings."""


@cache
def film_definitions() -> tuple[Definition, ...]:
    """Those of one film, in a report's order. A new file in `definitions/` needs no entry anywhere else."""
    modules = [import_module(f"{definitions.__name__}.{each.name}") for each in iter_modules(definitions.__path__)]
    found = {each.name: each for module in modules for each in vars(module).values() if isinstance(each, Definition)}
    return tuple(sorted(found.values(), key=lambda each: (each.rank, each.name)))


def all_codes() -> dict[str, Code]:
    """The code of every measurement and text finding, by name."""
    return {each.name: each.code for each in film_definitions()} | OF_STUDY


def label_of(name: str) -> str:
    """What a reader calls a measurement or a finding, such as one that is left out."""
    labels = {each.name: each.label for each in film_definitions()}
    return labels.get(name) or (OF_STUDY[name].meaning if name in OF_STUDY else name)


def text_finding(name: str, text: str, *reasons: str) -> TextFinding:
    return TextFinding(name=name, code=OF_STUDY[name], label=OF_STUDY[name].meaning, text=text, reasons=reasons)
