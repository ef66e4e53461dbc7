"""Write the generated pages of docs/reference from the code's docstrings and declarations."""

from pathlib import Path

import command_page
import component_pages
import python_pages

FOLDER = Path(__file__).parents[1] / "reference"
NOTICE = "<!-- Generated from the code by `python3 dev.py docs`. Edit the code instead. -->"


def pages() -> dict[Path, str]:
    """Return the text of each generated page."""
    paragraphs = command_page.pages() | component_pages.pages() | python_pages.pages()
    return {
        FOLDER / f"{name}.md": "\n\n".join([NOTICE, *filter(None, page)]) + "\n"
        for name, page in paragraphs.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8", newline="\n")
