"""The file that `impression_template` names."""

from pathlib import Path

from scolio.report.impression import template_values
from scolio.report.template import TemplateError, compiled, render
from scolio.synthetic.sample_studies import sample_studies


def load_template(path: Path) -> str:
    """The file's text, once it has worded each of the sample studies. Raises `TemplateError`."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise TemplateError(f"The template cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise TemplateError("The template is not UTF-8 text. Save it as UTF-8.") from None
    compiled(text)
    for name, report in sample_studies().items():
        try:
            render(text, template_values(report))
        except TemplateError as error:
            raise TemplateError(f"{str(error).rstrip('.')}, on {name}.") from None
    return text
