"""Follow a tutorial as its reader would. The tests use this module to check every tutorial.

Run `python docs/tools/tutorials.py [PAGE...]` to write the current output and pictures into the
tutorials. A page is an ordinary Markdown file, whose code blocks mean the following:

- A `python` or `yaml` block that starts with a comment such as `# mine.py` is saved under that
  name.
- Each line of an `sh` block is a command. No shell runs it, so it must also suit Windows.
- A `text` block shows what the commands above it print.
- `<!-- needs NAME -->` above an `sh` block runs it only where that dataset is present.

A picture in `images/PAGE/` is a copy of the file with the same stem that the tutorial makes.
"""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageOps

PAGES = sorted((Path(__file__).parents[1] / "tutorials").glob("*.md"))
BLOCK = re.compile(r"(?:<!-- needs (\S+) -->\n)?^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
FIRST_USE = "Compiling kernels"
PICTURE_SIZE = 1300, 640


@dataclass(frozen=True)
class Block:
    """A fenced code block, and the place of its text in the page."""

    needs: str | None
    language: str
    text: str
    span: tuple[int, int]

    @property
    def commands(self) -> list[list[str]]:
        """The words of each command in an `sh` block."""
        return [shlex.split(line, comments=True) for line in self.text.splitlines()]


def blocks(page: Path) -> list[Block]:
    """Return the code blocks of a page, in order."""
    found = BLOCK.finditer(page.read_text("utf-8"))
    return [Block(match[1], match[2], match[3], match.span(3)) for match in found]


def follow(page: Path, folder: Path) -> Iterator[tuple[Block, str]]:
    """Carry out a page in `folder`, and yield each `text` block with the output for its place."""
    printed = None
    for block in blocks(page):
        if block.language == "text":
            if printed is not None:
                yield block, _as_shown(printed, folder)
        elif block.language == "sh":
            printed = None
            if _is_present(block.needs):
                printed = "".join(_run(command, folder) for command in block.commands)
        elif named := re.match(r"# (\S+\.(?:py|yaml))\n", block.text):
            (folder / named[1]).write_text(block.text, "utf-8")
        else:
            raise ValueError(f"{page.name} has a block that is no file, command or output: {block}")


def pictures(page: Path, folder: Path) -> dict[Path, Path]:
    """Return each picture of a page, with the file in `folder` of which it is a copy."""
    pairs = {}
    for link in re.findall(r"!\[[^]]*\]\((images/[^)]+)\)", page.read_text("utf-8")):
        made = sorted(folder.rglob(f"{Path(link).stem}.png"))
        if not made:
            raise ValueError(f"{page.name} shows {link}, which it does not make.")
        pairs[page.parent / link] = made[0]
    return pairs


def _is_present(name: str | None) -> bool:
    data = os.environ.get("LBPBENCH_DATA")
    return not name or bool(data and Path(data, name).is_dir())


def _run(command: list[str], folder: Path) -> str:
    """Run one command with this environment's programs, and return all that it prints."""
    own = {"python": sys.executable, "lbpbench": Path(sysconfig.get_path("scripts"), "lbpbench")}
    settings = {"COLUMNS": "80", "PYTHONIOENCODING": "utf-8", "LBPBENCH_RESULTS": "results"}
    done = subprocess.run(
        [own.get(command[0], command[0]), *command[1:]],
        cwd=folder,
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    if done.returncode:
        raise RuntimeError(f"`{shlex.join(command)}` failed:\n{done.stdout}")
    return done.stdout


def _as_shown(printed: str, folder: Path) -> str:
    """Return the output without what depends on the folder, the system or the cache."""
    lines = printed.replace(f"{folder}{os.sep}", "").replace(os.sep, "/").splitlines()
    return "".join(f"{line.rstrip()}\n" for line in lines if not line.startswith(FIRST_USE))


def _for_the_page(file: Path) -> Image.Image:
    """Return a picture without its white margins, and no larger than a page needs."""
    picture = Image.open(file).convert("RGB")
    picture = picture.crop(ImageOps.invert(picture).getbbox())
    picture.thumbnail(PICTURE_SIZE)
    return picture


def refresh(page: Path, folder: Path) -> None:
    """Carry out a page in the empty `folder`, and replace the page's output and pictures."""
    text = page.read_text("utf-8")
    for block, output in reversed(list(follow(page, folder))):
        text = text[: block.span[0]] + output + text[block.span[1] :]
    page.write_text(text, "utf-8", newline="\n")
    for copy, made in pictures(page, folder).items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        _for_the_page(made).save(copy, optimize=True, quality=85)


if __name__ == "__main__":
    for tutorial in map(Path, sys.argv[1:] or PAGES):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["LBPBENCH_CACHE"] = str(Path(scratch, "cache"))
            (work := Path(scratch, "work").resolve()).mkdir()
            refresh(tutorial, work)
