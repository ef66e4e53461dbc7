"""The values or colours by which annotations mark their classes."""

from dataclasses import dataclass

TRANSPARENT = "transparent"


@dataclass(frozen=True)
class Legend:
    """The classes of some annotations. A class's number is its position here, counted from 1.

    Attributes
    ----------
    names : tuple of str
        Each class's value, such as `85`, or its colour, such as `#ff0000`.
    palette : tuple of str
        Each class's colour, if the values are indexes into a palette.
    blank : str
        The value of a pixel that has no class. It may be `transparent`.

    Examples
    --------
    >>> Legend(("0", "#ff0000")).colours
    ('#000000', '#ff0000')
    """

    names: tuple[str, ...]
    palette: tuple[str, ...] = ()
    blank: str = "0"

    @classmethod
    def of(cls, stored: dict) -> "Legend":
        """Rebuild a legend from its fields, as JSON holds them."""
        return cls(tuple(stored["names"]), tuple(stored["palette"]), stored["blank"])

    @property
    def is_rgb(self) -> bool:
        """Whether the classes are colours, and not numbers."""
        return any(name.startswith("#") for name in self.names)

    @property
    def colours(self) -> tuple[str, ...]:
        """The colour in which each class was painted, or nothing if the annotations are grey."""
        return tuple(map(as_colour, self.names)) if self.is_rgb else self.palette

    @property
    def keys(self) -> list[int | str]:
        """Each class's value in the Python API: a number, or a colour in the form `#rrggbb`."""
        return [as_colour(name) if self.is_rgb else int(name) for name in self.names]


def as_colour(name: str) -> str:
    """Write a colour or an 8-bit grey level in the form `#rrggbb`."""
    return name if name.startswith("#") else "#" + f"{int(name):02x}" * 3


def colour_name(red: int, green: int, blue: int) -> str:
    """Name a colour. A grey has its level as its name, so that black is 0 in every kind of file."""
    return str(red) if red == green == blue else f"#{red:02x}{green:02x}{blue:02x}"


def in_order(name: str) -> tuple[bool, int]:
    """Return the key that sorts numbers by their values, and colours after them."""
    return (True, int(name[1:], 16)) if name.startswith("#") else (False, int(name))
