"""Fail if a built page has a broken local link, anchor or image, or loads a resource from the network."""

import sys
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup

PAGE_DIRECTORIES = ("book", "book/api", "notebooks")


@cache
def parse_page(page: Path) -> BeautifulSoup:
    """Parse the HTML file `page`."""
    return BeautifulSoup(page.read_text("utf-8"), "html.parser")


def is_valid_reference(page: Path, tag_name: str, url: str) -> bool:
    """Test whether `url` is an external hyperlink, or resolves from `page` to a local file and anchor."""
    parts = urlsplit(url)
    if parts.scheme or parts.netloc:
        return tag_name == "a"
    if tag_name == "img" and not parts.path:
        return False
    target = (page.parent / unquote(parts.path)).resolve() if parts.path else page
    if not target.is_file():
        return False
    return not parts.fragment or parse_page(target).find(id=unquote(parts.fragment)) is not None


def find_invalid_references(page: Path) -> list[str]:
    """Return an error message for each invalid link, image or script in `page`."""
    errors = []
    for tag in parse_page(page).select("a[href], link[href], img, script[src]"):
        url = str(tag.get("href") or tag.get("src") or "")
        if not is_valid_reference(page, tag.name, url):
            errors.append(f"{page}: <{tag.name}> {url}")
    return errors


def main(html_directory: Path) -> None:
    """Check every page under `html_directory`, and exit with an error if any reference is invalid."""
    pages = [page for name in PAGE_DIRECTORIES for page in sorted((html_directory / name).glob("*.html"))]
    if not pages:
        sys.exit(f"No HTML pages were found under {html_directory}.")
    errors = [error for page in pages for error in find_invalid_references(page)]
    if errors:
        sys.exit("\n".join(errors))
    print(f"Built {len(pages)} pages, and all local links are valid. Open {html_directory / 'index.html'}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
