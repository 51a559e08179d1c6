"""Tables for a paper. They need the booktabs package."""

from collections.abc import Sequence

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
_WRAP_BEYOND_CHARACTERS = 32


def escape(text: str) -> str:
    return "".join(_ESCAPES.get(character, character) for character in text)


def text_wide(
    shares: Sequence[float], headings: Sequence[str], rows: Sequence[Sequence[str]], note: str = ""
) -> str:
    """In small type, with the line's width shared out among the columns. Cells are LaTeX."""
    columns = "".join(
        rf"p{{\dimexpr{share / sum(shares):.4f}\linewidth-2\tabcolsep\relax}}" for share in shares
    )
    lines = [
        r"{\scriptsize\setlength{\tabcolsep}{2.5pt}\noindent",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        _ragged_row(headings),
        r"\midrule",
        "\n\\addlinespace[2pt]\n".join(map(_ragged_row, rows)),
        r"\bottomrule",
    ]
    if note:
        lines.append(rf"\multicolumn{{{len(shares)}}}{{l}}{{{note}}} \\")
    return "\n".join([*lines, r"\end{tabular}}", ""])


def _ragged_row(cells: Sequence[str]) -> str:
    return " & ".join(rf"\raggedright {cell}" for cell in cells) + r" \tabularnewline"


def tabular(grid: Sequence[Sequence[str]]) -> str:
    header, *body = (" & ".join(map(escape, row)) + r" \\" for row in grid)
    widths = (max(map(len, column)) for column in zip(*grid, strict=True))
    columns = "".join("p{4.5cm}" if width > _WRAP_BEYOND_CHARACTERS else "l" for width in widths)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
