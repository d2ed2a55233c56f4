"""Text in which each line is translated by itself."""

import re
from collections.abc import Iterator

from antiphon.documents.edits import Edit
from antiphon.documents.formats.text_format import ProseFormat


class LinesFormat(ProseFormat):
    def create_edits(self, text: str) -> Iterator[Edit]:
        for match in re.finditer(r"[^\t\r\n]+", text):
            yield Edit.from_passage(*match.span(), [match[0]])
