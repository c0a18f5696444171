"""The one jinja environment behind every text output."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("riskrules.templates", "."),
        autoescape=select_autoescape(("html.j2", "svg.j2", "xml.j2")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, /, **values: object) -> str:
    """Fill in the file of this name in templates/. A value that it names and does not get is an error."""
    return _environment().get_template(template).render(**values)
