"""Copy the chapters' computed values into the prose that cites them. With --check, fail if any is stale.

A chapter stores a value with `quote(name=...)`, and any page cites it as <data value="name">…</data>, or
as <data value="name mean">…</data> without its interval. The front page's image is the output of the cell
tagged "headline".
"""

import re
import sys
from base64 import b64decode
from collections.abc import Iterable
from pathlib import Path

import nbformat
from nbformat import NotebookNode

ROOT = Path(__file__).parents[1]
HEADLINE_IMAGE = ROOT / "book/static/headline.png"
CITATION = re.compile(r'<data value="(?P<name>\w+)(?P<mean_suffix> mean)?">.*?</data>')


def collect_values(cells: Iterable[NotebookNode]) -> dict[str, str]:
    """Return the text of each output of `quote` in `cells`, by name."""
    return {
        output.metadata.quote: output.data["text/plain"]
        for cell in cells
        for output in cell.get("outputs", [])
        if "quote" in output.get("metadata", {})
    }


def fill_citations(text: str, values: dict[str, str]) -> str:
    """Replace the content of each citation in `text` with its entry in `values`."""

    def format_citation(match: re.Match[str]) -> str:
        name = match["name"]
        mean_suffix = match["mean_suffix"] or ""
        value = values[name]
        if mean_suffix:
            value, _, _ = value.partition(" (")
        return f'<data value="{name}{mean_suffix}">{value}</data>'

    return CITATION.sub(format_citation, text)


def fill_notebook(notebook: NotebookNode, values: dict[str, str]) -> bool:
    """Fill the citations of `notebook` in place, and return whether any changed."""
    original_sources = [cell.source for cell in notebook.cells]
    for cell in notebook.cells:
        cell.source = fill_citations(cell.source, values)
    return original_sources != [cell.source for cell in notebook.cells]


def write_headline_image(cells: Iterable[NotebookNode]) -> None:
    """Write the first output of the cell tagged "headline" to `HEADLINE_IMAGE`."""
    for cell in cells:
        if "headline" in cell.metadata.get("tags", []):
            HEADLINE_IMAGE.write_bytes(b64decode(cell.outputs[0].data["image/png"]))


def main(check_only: bool) -> None:
    """Update every stale file or, with `check_only`, exit with an error that lists them."""
    notebooks = {path: nbformat.read(path, as_version=4) for path in sorted(ROOT.glob("notebooks/*.ipynb"))}
    cells = [cell for notebook in notebooks.values() for cell in notebook.cells]
    values = collect_values(cells)
    stale_names = []
    for path, notebook in notebooks.items():
        if fill_notebook(notebook, values):
            stale_names.append(path.name)
            if not check_only:
                nbformat.write(notebook, path)
    for path in (ROOT / "README.md", *ROOT.glob("book/*.md")):
        original_text = path.read_text("utf-8")
        filled_text = fill_citations(original_text, values)
        if filled_text != original_text:
            stale_names.append(path.name)
            if not check_only:
                path.write_text(filled_text, "utf-8")
    if not check_only:
        write_headline_image(cells)
    elif stale_names:
        sys.exit(f"The cited values in {sorted(stale_names)} are stale. Run python book/fill.py.")


if __name__ == "__main__":
    main(check_only="--check" in sys.argv)
