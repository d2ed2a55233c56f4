"""Every link within the manual resolves, and every page is linked from an index."""

import posixpath
import re
from itertools import pairwise
from urllib.parse import urlsplit

import pytest
from manual.pages import PAGES, ROOT, find_inline_tokens, parse_page

INDEXES = [page for page in PAGES if page.endswith(("README.md", "commands.md"))]


def find_links(page):
    """Yield the path and the anchor of each relative link."""
    for token in find_inline_tokens(page, "link_open", "image"):
        address = urlsplit(token.attrs.get("href") or token.attrs["src"])
        if not address.scheme:
            path = posixpath.join(posixpath.dirname(page), address.path) if address.path else page
            yield posixpath.normpath(path), address.fragment


def get_anchors(page):
    """Return the anchors that GitHub generates for the headings of `page`."""
    titles = [
        text.content for start, text in pairwise(parse_page(page)) if start.type == "heading_open"
    ]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in find_links(page)
        if not (ROOT / path).exists() or (anchor and anchor not in get_anchors(path))
    ]
    assert not broken


def test_every_page_is_linked_from_an_index():
    listed = {path for page in INDEXES for path, _ in find_links(page)}
    assert {page for page in PAGES if page.startswith("docs/")} <= listed
