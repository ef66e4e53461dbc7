"""A table as LaTeX."""

import re
import unicodedata
from itertools import product

from lbpbench.report.tables.table import Figure, Table
from lbpbench.report.tables.text import aligned, column_blocks, escaped, printable

_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # after \\, these two would be read as its arguments
    "*": "{*}",
}
_GREEK = (  # in Unicode's order; LaTeX has no omicron
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
_LATEX |= {chr(0x3B1 + k): f"$\\{name}$" for k, name in enumerate(_GREEK.split()) if name != "-"}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)


# Each size, with the characters and the rows that fit on a page of the article class.
_SIZES = (r"\small", 70, 36), (r"\footnotesize", 77, 44), (r"\scriptsize", 84, 54)


def _latex_character(character: str) -> str:
    """Only what pdflatex can set with no font package; anything else is shown by its number."""
    if character in _LATEX:
        return _LATEX[character]
    if character.isascii() or character in "ßæÆœŒøØłŁı°µ×²³–—‘’“”§©£€\xa0":
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if not (letter.isascii() and letter.isalpha() and all(mark in _ACCENTS for mark in marks)):
        return f"{{[}}U+{ord(character):04X}]"
    for mark in marks:
        letter = f"\\{_ACCENTS[mark]}{{{letter}}}"
    return letter


def latex(table: Table) -> str:
    """A table environment, or several if no size fits a page. It needs only booktabs."""

    def escape(raw: str) -> str:
        characters = unicodedata.normalize("NFC", printable(raw))
        return re.sub("-(?=-)", "-{}", "".join(map(_latex_character, characters)))

    def show(figure: Figure) -> str:
        number = re.sub(r"(?<![\w{])-(?=\d)", "$-$", escape(figure.text))
        return f"\\textbf{{{number}}}" if figure.best else number

    stubs, plain = len(table.stubs), escaped(table, str, lambda figure: figure.text)
    lengths = [max(map(len, column)) + 2 for column in zip(*plain, strict=True)]
    fitting = [s for s in _SIZES if sum(lengths) <= s[1] and len(table.rows) <= s[2]]
    size, room, most = fitting[0] if fitting else _SIZES[-1]
    head, *body = aligned(escaped(table, escape, show), stubs)
    parts = list(product(column_blocks(lengths, stubs, room), range(0, len(body), most)))
    lines = []
    for number, (block, top) in enumerate(parts, 1):
        rows = [head, *body[top : top + most]]
        set_rows = [" & ".join(row[k] for k in block) + r" \\" for row in rows]
        part = f" (part {number} of {len(parts)})" * (len(parts) > 1)
        lines += [r"\begin{table}", r"\centering", f"\\caption{{{escape(table.title)}{part}}}"]
        lines += [f"\\smallskip{size}\\setlength{{\\tabcolsep}}{{4pt}}"]
        lines += [f"\\begin{{tabular}}{{{'l' * stubs}{'r' * (len(block) - stubs)}}}"]
        lines += [
            r"\toprule",
            set_rows[0],
            r"\midrule",
            *set_rows[1:],
            r"\bottomrule",
            r"\end{tabular}",
        ]
        if number == len(parts) and table.notes:
            notes = "\\par\n".join(map(escape, table.notes))
            lines.append(f"\\par\\smallskip{{\\scriptsize {notes}\\par}}")
        lines.append(r"\end{table}")
    return "\n".join(lines) + "\n"
