"""A sheet as LaTeX."""

import re
import unicodedata

from .sheet import Figure, Sheet
from .text import aligned, escaped, printable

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
_GREEK = [
    "alpha",
    "beta",
    "gamma",
    "delta",
    "epsilon",
    "zeta",
    "eta",
    "theta",
    "iota",
    "kappa",
    "lambda",
    "mu",
    "nu",
    "xi",
]
_GREEK += ["-", "pi", "rho", "varsigma", "sigma", "tau", "upsilon", "phi", "chi", "psi", "omega"]
_LATEX |= {chr(0x3B1 + k): f"$\\{name}$" for k, name in enumerate(_GREEK) if name != "-"}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)


def _latex_character(character: str) -> str:
    """Only what pdflatex can set with no font package; anything else is shown by its number."""
    if character in _LATEX:
        return _LATEX[character]
    if character.isascii() or character in "ßæÆœŒøØłŁı°µ×²³–—‘’“”§©£€\xa0":
        return character
    letter, *marks = unicodedata.normalize("NFD", character)
    if not (letter.isascii() and letter.isalpha() and all(mark in _ACCENTS for mark in marks)):
        return f"{{[}}U+{ord(character):04X}]"
    for mark in marks:
        letter = f"\\{_ACCENTS[mark]}{{{letter}}}"
    return letter


def latex(sheet: Sheet) -> str:
    """A table environment. It needs the booktabs package and no other."""

    def escape(raw: str) -> str:
        characters = unicodedata.normalize("NFC", printable(raw))
        return re.sub("-(?=-)", "-{}", "".join(map(_latex_character, characters)))

    def show(figure: Figure) -> str:
        number = re.sub(r"(?<![\w{])-(?=\d)", "$-$", escape(figure.text))
        return f"\\textbf{{{number}}}" if figure.best else number

    cells = aligned(escaped(sheet, escape, show), len(sheet.stubs))
    header, *body = (" & ".join(row) + r" \\" for row in cells)
    shape = "l" * len(sheet.stubs) + "r" * len(sheet.columns)
    notes = "\\par\n".join(map(escape, sheet.notes))
    lines = [
        r"\begin{table}",
        r"\centering",
        f"\\caption{{{escape(sheet.title)}}}",
        r"\smallskip\small",
    ]
    lines += [f"\\begin{{tabular}}{{{shape}}}", r"\toprule", header, r"\midrule", *body]
    lines += [r"\bottomrule", r"\end{tabular}", f"\\par\\smallskip{{\\footnotesize {notes}\\par}}"]
    return "\n".join([*lines, r"\end{table}"]) + "\n"
