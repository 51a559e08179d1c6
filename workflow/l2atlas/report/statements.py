"""An experiment's findings in words, from the template `statements.j2` in its folder."""

import math
from collections import defaultdict
from dataclasses import replace

from jinja2 import Environment, PackageLoader, StrictUndefined

from l2atlas.experiments.findings import Findings
from l2atlas.report.numbers import format_value
from l2atlas.sizes import format_size

_TEMPLATES = Environment(
    loader=PackageLoader("l2atlas", "experiments"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "number": format_value,
    "size": format_size,
    "percent": lambda share: format_value(share, "fraction"),
}


def with_statements(findings: Findings, experiment: str, part: str = "statements") -> Findings:
    """Each paragraph of the template becomes a statement.

    In a template, `value.NAME` is a quantity's value, or None, and `text.NAME` is that value in
    print. `tables` and `model` are those of the findings.
    """
    values = {
        quantity.name: quantity.value
        for quantity in findings.quantities
        if quantity.value is not None and not math.isnan(quantity.value)
    }
    units = {quantity.name: quantity.unit for quantity in findings.quantities}
    filled = _TEMPLATES.get_template(f"{experiment}/{part}.j2").render(
        value=defaultdict(lambda: None, values),
        text={name: format_value(value, units[name]) for name, value in values.items()},
        tables=findings.tables,
        model=findings.model,
    )
    paragraphs = (" ".join(paragraph.split()) for paragraph in filled.split("\n\n"))
    return replace(findings, statements=[paragraph for paragraph in paragraphs if paragraph])
