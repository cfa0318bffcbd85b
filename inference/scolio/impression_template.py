"""A site's own wording of the impression: a Jinja template, run in Jinja's sandbox."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from scolio.measurements.words import cobb_text, grade

MAX_CHARACTERS = 10_000
"""Of a rendered impression."""


class TemplateError(Exception):
    """The message is one line."""


def load_template(path: Path) -> str:
    """The file's text, once it has worded each of the sample studies. Raises `TemplateError`."""
    # The samples are whole reports, whose module needs this one.
    from scolio.impression import template_values
    from scolio.sample_studies import sample_studies

    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise TemplateError(f"The template cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise TemplateError("The template is not UTF-8 text. Save it as UTF-8.") from None
    _compiled(text)
    for name, report in sample_studies().items():
        try:
            render(text, template_values(report))
        except TemplateError as error:
            raise TemplateError(f"{str(error).rstrip('.')}, on {name}.") from None
    return text


def render(text: str, values: Mapping[str, Any]) -> str:
    """Without blank lines or indentation. Raises `TemplateError`."""
    template, output = _compiled(text), ""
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
def _compiled(text: str) -> Template:
    sandbox = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
    sandbox.filters.update(angle=cobb_text, grade=grade)
    try:
        return sandbox.from_string(text)
    except TemplateSyntaxError as error:
        raise TemplateError(f"The template has an error in line {error.lineno}: {error.message}") from None
