"""The widths for which LaTeX tables and figures are made. All lengths are in TeX's points."""

import re

from lbpbench.errors import UserError

POINTS_PER_INCH = 72.27

TEXT = 345.0
"""The text width of LaTeX's one-column article, which is the default width of a table."""

COLUMN, PAGE = 229.5, 469.0
"""The widths of a column and of the text in LaTeX's two-column article. Most journals are wider."""

WIDEST_COLUMN = 270.0
"""A width of up to this many points, about 9.5 cm, counts as the width of one column."""

_UNITS = {
    "pt": 1,
    "in": POINTS_PER_INCH,
    "cm": POINTS_PER_INCH / 2.54,
    "mm": POINTS_PER_INCH / 25.4,
}


def in_points(width: str) -> float:
    """Convert `column`, `page` or a length such as `8.5cm` to points, or raise a `UserError`.

    Examples
    --------
    >>> in_points("column"), in_points("2 in")
    (229.5, 144.54)
    """
    text = width.strip().casefold()
    if text in ("column", "page"):
        return COLUMN if text == "column" else PAGE
    if not (match := re.fullmatch(rf"(\d+(?:\.\d+)?) *({'|'.join(_UNITS)})", text)):
        raise UserError(
            f"width: '{width}' is not valid. Write column or page, for one column or both of a "
            "two-column page, or a length in cm, mm, in or pt, such as 8.5cm."
        )
    points = float(match[1]) * _UNITS[match[2]]
    if not 5 <= round(points / _UNITS["cm"], 6) <= 30:
        raise UserError(f"width: {width} is not between 5cm and 30cm.")
    return points


def float_environment(kind: str, width: float) -> str:
    """Return the name of the `table` or `figure` environment for contents of this width.

    The starred form spans both columns of a two-column page, and is the same as the plain form on a
    one-column page.
    """
    return f"{kind}*" if width > WIDEST_COLUMN else kind
