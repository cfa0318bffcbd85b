"""Every measurement that a report can hold."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from scolio.measurements import definitions
from scolio.measurements.definition import Definition
from scolio.measurements.measurement import Code, private_code

FLEXIBILITY = private_code("FLEXIBILITY", "Flexibility on bending")
BRACE_CORRECTION = private_code("BRACE-CORR", "Correction in the brace")
LENKE = private_code("LENKE", "Suggested Lenke type")
RISSER = private_code("RISSER", "Risser grade")


@cache
def film_definitions() -> tuple[Definition, ...]:
    """Those of one film, in a report's order. A new file in `definitions/` needs no entry anywhere else."""
    modules = [import_module(f"{definitions.__name__}.{each.name}") for each in iter_modules(definitions.__path__)]
    found = {each.name: each for module in modules for each in vars(module).values() if isinstance(each, Definition)}
    return tuple(sorted(found.values(), key=lambda each: (each.rank, each.name)))


def all_codes() -> dict[str, Code]:
    """The code of every measurement and text finding, by name."""
    of_study = {"flexibility": FLEXIBILITY, "brace-correction": BRACE_CORRECTION, "lenke": LENKE, "risser": RISSER}
    return {each.name: each.code for each in film_definitions()} | of_study
