"""A site's own wording of the impression: a Jinja template, run in Jinja's sandbox."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from scolio.measurements.words import grade, graded_text

MAX_CHARACTERS = 10_000
"""Of a rendered impression."""


class TemplateError(Exception):
    """The message is one line."""


def render(text: str, values: Mapping[str, Any]) -> str:
    """Without blank lines or indentation. Raises `TemplateError`."""
    template, output = compiled(text), ""
    try:
        for piece in template.generate(values):
            output += piece
            if len(output) > MAX_CHARACTERS:
                raise ValueError(f"it gives more than {MAX_CHARACTERS:,} characters")
    except Exception as error:  # A template's expressions can raise any error.
        raise TemplateError(f"The template fails: {error}.") from None
    if not output.strip():
        raise TemplateError("The template gives no text.")
    return "\n".join(line.strip() for line in output.splitlines() if line.strip())


@lru_cache(maxsize=4)
def compiled(text: str) -> Template:
    sandbox = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
    sandbox.filters.update(angle=graded_text, grade=grade)
    try:
        return sandbox.from_string(text)
    except TemplateSyntaxError as error:
        raise TemplateError(f"The template has an error in line {error.lineno}: {error.message}") from None
