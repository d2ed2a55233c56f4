"""Locates each sentence's translation in a merged text, whatever the format did to its layout."""

import re
from dataclasses import replace

from antiphon.documents.document import Document
from antiphon.reranking.candidates import Candidate

# Unicode reserves these noncharacters for internal use: ten for digits, and one for the end.
_DIGITS, _END = "".join(map(chr, range(0xFDD0, 0xFDDA))), "\ufdef"
_ENCODE_DIGITS, _DECODE_DIGITS = (
    str.maketrans("0123456789", _DIGITS),
    str.maketrans(_DIGITS, "0123456789"),
)
# Whitespace and quote margins match no group, because line wrapping changes them.
_TOKEN = re.compile(rf"^[ \t>]+|\s+|(?P<start>[{_DIGITS}]+)|(?P<end>{_END})|(?P<text>.)", re.M)


def find_positions(
    document: Document, candidates: dict[str, Candidate], text: str
) -> dict[str, list[tuple[int, int]]]:
    """Map each model input to the (start, end) offsets of its translations in `text`.

    `text` is the result of `document.merge(candidates)`. The document is merged again with
    markers around each translation. No position is returned after the two texts diverge.
    """
    sources = list(candidates)
    marked = {
        source: replace(best, text=f"{str(index).translate(_ENCODE_DIGITS)} {best.text} {_END}")
        for index, (source, best) in enumerate(candidates.items())
    }
    positions: dict[str, list[tuple[int, int]]] = {source: [] for source in sources}
    if re.search(f"[{_DIGITS}{_END}]", text) or document.find_untranslated(marked):
        return positions
    offsets = [match.start() for match in _TOKEN.finditer(text) if match.lastgroup]
    source, first_index, index = "", 0, 0
    for match in _TOKEN.finditer(document.merge(marked).data.decode()):
        if match.lastgroup == "start":
            source, first_index = sources[int(match[0].translate(_DECODE_DIGITS))], index
        elif match.lastgroup == "end" and index > first_index:
            positions[source].append((offsets[first_index], offsets[index - 1] + 1))
        elif match.lastgroup == "text":
            if index == len(offsets) or text[offsets[index]] != match[0]:
                break
            index += 1
    return positions
