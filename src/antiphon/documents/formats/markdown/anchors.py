"""The ids that renderers generate for headings, and the links that refer to them."""

import re
import unicodedata
from collections import Counter
from urllib.parse import unquote

import regex

from antiphon.documents.passages import Passage

_LINK = regex.compile(r"""(?:\]\(<?|\]: *+<?|\b(?:href|to)=["'])([^\s"'()\[\]<>#]*+)#([\w%-]++)""")
_DEFINITION = regex.compile(r"""(?:\{#|\b(?:id|name)=["']?)([\w-]++)""")


class LinkedAnchors:
    """The fragments of links, such as `set-up` in `guide.md#set-up`."""

    def __init__(self) -> None:
        self._fragments: dict[str, set[str]] = {}  # By `_normalize_slug`.

    def __bool__(self) -> bool:
        return bool(self._fragments)

    def add_links(self, text: str, *, is_external: bool) -> None:
        """Add the links of `text` to other files of its site, or else those to itself."""
        for path, fragment in _LINK.findall(text):
            if bool(path) == is_external and "//" not in path:
                self.add_fragment(unquote(fragment).lower())

    def add_fragment(self, fragment: str) -> None:
        self._fragments.setdefault(_normalize_slug(fragment), set()).add(fragment)

    def find_fragments(self, slug: str) -> set[str]:
        """Return the fragments that are some renderer's id for the heading with `slug`."""
        return self._fragments.get(_normalize_slug(slug), set())


def find_defined_ids(text: str) -> set[str]:
    return {name.lower() for name in _DEFINITION.findall(text)}


def create_slug(heading: Passage, slug_counts: Counter[str]) -> str:
    """Return the id that GitHub generates for `heading`, and count it in `slug_counts`."""
    words = (part if isinstance(part, str) else part.raw * (part.raw[0] == "`") for part in heading)
    slug = regex.sub(r"[^\w -]", "", "".join(words).strip().lower()).replace(" ", "-")
    slug_counts[slug] += 1
    return slug if slug_counts[slug] == 1 else f"{slug}-{slug_counts[slug] - 1}"


def _normalize_slug(slug: str) -> str:
    """Remove what renderers disagree on: MkDocs has `cafe-tea_1` for GitHub's `café--tea-1`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", slug))
