"""Sphinx's settings for the docs site, which `python3 dev.py docs` builds.

The site's source is the whole repository, so the same links work on the site and in a clone. The
README is the first page, and its list of pages becomes the sidebar.
"""

import re
import shutil

import lbpbench

project = "lbpbench"
release = lbpbench.__version__
extensions = ["myst_parser", "sphinx_copybutton"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**.md"]
myst_heading_anchors = 4
smartquotes = False  # They would turn the two hyphens of an option into a dash.
copybutton_selector = "div:not(.highlight-text) > div.highlight > pre"

html_theme = "furo"
html_title = f"lbpbench {release}"
html_show_copyright = False
html_copy_source = False
html_use_index = False
html_static_path = ["site.css"]
html_css_files = ["site.css"]


def add_sidebar(app, name, source):
    """Append a hidden table of contents for each row of the README's table of pages."""
    if name != root_doc:
        return
    table = source[0].partition("\n## Documentation\n")[2]
    for caption, links in re.findall(r"(?m)^\| ([\w ]+) \| (\[.*) \|$", table):
        pages = "\n".join(re.findall(r"\]\((\S+)\.md\)", links))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n"


def add_index_page(app, error):
    """Copy the first page to index.html, where a web server looks for it."""
    if not error:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_sidebar)
    app.connect("build-finished", add_index_page)
