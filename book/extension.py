"""The book's Sphinx extension: figure captions, a passage index for search, and the source archive."""

import json
import zipfile
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

#: By pattern, so that a data file that someone left in the tree is never published.
SOURCE_PATTERNS = [
    *("LICENSE", "Makefile", "CITATION.cff", "*.md", "*.toml", "*.lock", "environment.yml", ".gitignore"),
    *(".ci/*", ".github/**/*.yml", "benchmarks/*.py", "notebooks/*.ipynb", "notebooks/*.py"),
    *(
        "book/*.bib",
        "book/*.md",
        "book/*.py",
        "book/*.yml",
        "book/static/*",
        "book/templates/*/*",
        "book/timings/*",
    ),
    *(
        f"replicate/**/*.{kind}"
        for kind in ("py", "pyi", "typed", "html", "css", "js", "mplstyle", "csv", "toml", "npz")
    ),
    *("tests/**/*.py", "tests/**/fixtures/**/*.*"),
]
PASSAGE_TYPES = (nodes.title, nodes.paragraph, nodes.caption, nodes.literal_block, addnodes.desc_signature)
ANCHOR_HASH_LENGTH = 8  # characters of an image's file name
passages_by_page: dict[str, list[list[str]]] = {}


def archive_source(app: Sphinx) -> None:
    """Write the zip archive that the book offers for download."""
    root = Path(app.srcdir)
    build_directory = root / "book" / "_build"
    build_directory.mkdir(exist_ok=True)
    paths = sorted({path for pattern in SOURCE_PATTERNS for path in root.glob(pattern)})
    archive_path = build_directory / "replicate.zip"
    with zipfile.ZipFile(archive_path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in paths:
            archive.write(path, "replicate" / path.relative_to(root))


def caption_figures(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Give each image of a cell the `caption` and `alt` text that its metadata lists under `figures`."""
    cells = [node for node in doctree.findall(nodes.container) if "cell_metadata" in node]
    for cell in cells:
        images = list(cell.findall(nodes.image))
        for image, metadata in zip(images, cell["cell_metadata"].get("figures", []), strict=False):
            image["alt"] = metadata["alt"]
            figure = nodes.figure(ids=["figure-" + Path(image["uri"]).stem[:ANCHOR_HASH_LENGTH]])
            image.parent.replace(image, figure)
            figure += [image, nodes.caption("", metadata["caption"])]


def list_ancestors(node: nodes.Element) -> list[nodes.Element]:
    """Return a node's ancestors, the nearest first."""
    return [node.parent, *list_ancestors(node.parent)] if node.parent else []


def index_passages(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Give each passage an anchor, and store that with its heading and its text. Code cells are left out."""
    passages_by_page[page] = []
    for index, node in enumerate(doctree.findall(lambda node: isinstance(node, PASSAGE_TYPES))):
        ancestors = list_ancestors(node)
        sections = [ancestor for ancestor in ancestors if isinstance(ancestor, nodes.section)]
        is_in_cell = any("cell_metadata" in ancestor for ancestor in ancestors)
        is_code_cell = is_in_cell and isinstance(node, nodes.literal_block)
        is_nested = any(isinstance(ancestor, PASSAGE_TYPES) for ancestor in ancestors)
        if is_code_cell or is_nested or not sections:
            continue
        target = sections[0] if isinstance(node, nodes.title) else node
        target["ids"] = target["ids"] or [f"passage-{index}"]
        heading = " › ".join(dict.fromkeys(section[0].astext() for section in (sections[-1], sections[0])))
        text = node.get("fullname") or node.astext()  # of a signature, only the name
        passages_by_page[page].append([target["ids"][0], heading, " ".join(text.split())])


def write_passages(app: Sphinx, error: Exception | None) -> None:
    """Write the index as a script, since a page opened from a file may not fetch data."""
    if not error:
        script = f"window.PASSAGES = {json.dumps(dict(sorted(passages_by_page.items())))};"
        (Path(app.outdir) / "_static" / "passages.js").write_text(script, "utf-8")


def add_search_scripts(app: Sphinx, page: str, *_: object) -> None:
    """Load the index on the search page alone."""
    if page == "search":
        app.add_js_file("passages.js")
        app.add_js_file("search.js")


def skip_foreign_member(app: Sphinx, kind: str, name: str, member: object, *_: object) -> bool | None:
    """Leave scikit-learn's own methods, such as `set_fit_request`, off the API pages."""
    module_name = getattr(member, "__module__", None) or ""
    return True if module_name.startswith("sklearn") else None


def setup(app: Sphinx) -> None:
    """Register the extension's event handlers."""
    app.connect("builder-inited", archive_source)
    app.connect("autodoc-skip-member", skip_foreign_member)
    app.connect("doctree-resolved", caption_figures)
    app.connect("doctree-resolved", index_passages)
    app.connect("html-page-context", add_search_scripts)
    app.connect("build-finished", write_passages)
