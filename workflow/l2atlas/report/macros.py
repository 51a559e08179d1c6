"""macros.tex: each figure of the summary as a LaTeX macro."""

import re

from l2atlas.experiments.findings import ALL, Rows, run_name
from l2atlas.experiments.shared.naming import marked
from l2atlas.report.latex import escape
from l2atlas.report.numbers import format_value
from l2atlas.report.overview import origin_of

_DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
_HEAD = r"""% \atlas{DEVICE}{RUN}{QUANTITY} is the figure of one die.
% A short name, such as \atlasLoadMean, is that of the first die that has it: yours, once you
% have measured one. \atlasLoadMeanDie names that die.
\newcommand{\atlas}[3]{\ifcsname atlas/#1/#2/#3\endcsname\csname atlas/#1/#2/#3\endcsname%
\else\PackageError{l2atlas}{No such result}{}\fi}"""


def macros(summary: Rows) -> str:
    lines, named = [_HEAD], set()
    for row in summary:
        if row["value"] is None:
            continue
        text = escape(format_value(row["value"], row["unit"]))
        key = f"atlas/{row['device']}/{row['run']}/{row['quantity']}"
        lines.append(rf"\expandafter\def\csname {key}\endcsname{{{text}}} % {origin_of(row)}")
        if (name := macro_name(row["quantity"])) not in named:
            named.add(name)
            die = "all dies" if row["device"] == ALL else run_name(row["device"], row["run"])
            die = marked(die, disturbed=row["disturbed"])
            lines.append(rf"\newcommand{{\{name}}}{{{text}}} % {die}, {row['origin']}")
            lines.append(rf"\newcommand{{\{name}Die}}{{{escape(die)}}}")
    return "\n".join([*lines, ""])


def macro_name(quantity: str) -> str:
    words = re.findall(r"[A-Za-z]+|\d", quantity)
    return "atlas" + "".join(_DIGITS[int(w)] if w.isdigit() else w.capitalize() for w in words)
