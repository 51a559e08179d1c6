"""Filling the templates of the pages and of the Markdown and LaTeX tables."""

import re
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup, escape

from l2atlas import __version__, paths
from l2atlas.report import wording
from l2atlas.report.groups import short_model
from l2atlas.report.numbers import format_estimate, format_quantities
from l2atlas.yaml_files import read_yaml

_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After a row's \\, LaTeX would read these as an argument of it.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\n": " ",
        "\N{SUPERSCRIPT TWO}": r"\textsuperscript{2}",
    }
)


def _prose(text: str) -> Markup:
    """Plain text as HTML, with code between backquotes."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(paths.TEMPLATES),
    autoescape=jinja2.select_autoescape(["html"], default_for_string=False),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.globals["version"] = __version__
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
TEMPLATES.filters |= {
    "prose": _prose,
    "latex": lambda text: text.translate(_LATEX_ESCAPES),
    "counted": wording.counted,
    "listed": wording.listed,
    "capitalised": wording.capitalised,
    "sentence": wording.sentence,
    "short_model": short_model,
    "estimate": format_estimate,
    "range": format_quantities,
}


def render(template: str, /, **context: Any) -> str:
    return TEMPLATES.get_template(template).render(context)


@cache
def wording_of(name: str) -> Any:
    """The content of one of the YAML files among the templates."""
    return read_yaml(paths.TEMPLATES / f"{name}.yaml")
