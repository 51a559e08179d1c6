"""Tables and macros for a paper. Tables need the booktabs package."""

import re
from collections.abc import Sequence

from l2atlas.experiments.findings import Rows
from l2atlas.report.numbers import format_value

_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After a row's \\ it would open an optional argument,
    "]": "{]}",
    "*": "{*}",  # and this would be read as \\*.
    "\n": " ",
    "\N{SUPERSCRIPT TWO}": r"\textsuperscript{2}",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{GREATER-THAN OR EQUAL TO}": r"$\geq$",
    "\N{LESS-THAN OR EQUAL TO}": r"$\leq$",
}
_DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
_WRAP_BEYOND_CHARACTERS = 32


def escape(text: str) -> str:
    return "".join(_ESCAPES.get(character, character) for character in text)


def tabular(grid: Sequence[Sequence[str]]) -> str:
    header, *body = (" & ".join(map(escape, row)) + r" \\" for row in grid)
    widths = (max(map(len, column)) for column in zip(*grid, strict=True))
    columns = "".join("p{4.5cm}" if width > _WRAP_BEYOND_CHARACTERS else "l" for width in widths)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def macros(summary: Rows) -> str:
    r"""`\atlas{device}{run}{quantity}` for any row, and `\atlasLoadMean` for its first row."""
    lines = [
        r"\newcommand{\atlas}[3]{\ifcsname atlas/#1/#2/#3\endcsname"
        r"\csname atlas/#1/#2/#3\endcsname\else\PackageError{l2atlas}{No such result}{}\fi}"
    ]
    named: set[str] = set()
    for row in summary:
        if row["value"] is None:
            continue
        text = escape(format_value(row["value"], row["unit"]))
        key = f"atlas/{row['device']}/{row['run']}/{row['quantity']}"
        lines.append(rf"\expandafter\def\csname {key}\endcsname{{{text}}} % {row['origin']}")
        if (name := _macro_name(row["quantity"])) not in named:
            named.add(name)
            lines.append(rf"\newcommand{{\{name}}}{{{text}}}")
    return "\n".join([*lines, ""])


def _macro_name(quantity: str) -> str:
    words = re.findall(r"[A-Za-z]+|\d", quantity)
    return "atlas" + "".join(_DIGITS[int(w)] if w.isdigit() else w.capitalize() for w in words)
