"""Reading line-aligned hypothesis and reference files."""

import re
from collections.abc import Sequence

from antiphon.errors import AntiphonError
from antiphon.files import PathLike, get_display_name, read_all_lines
from antiphon.files.file_types import check_plain_text

_SEGMENT_TAG = re.compile(r"\s*<seg\s+id\s*=", re.IGNORECASE)


def read_sentences(path: PathLike, encoding: str = "utf-8") -> list[str]:
    """Read a file's lines, rejecting markup, which would count as matching words."""
    check_plain_text(path)
    lines = read_all_lines(path, encoding)
    for line_number, line in enumerate(lines, 1):
        if _SEGMENT_TAG.match(line):
            raise AntiphonError(
                f"{get_display_name(path)}, line {line_number}: this is SGML or XML, whose tags "
                "would be "
                "scored as words. Provide plain text, one sentence per line."
            )
    return lines


def read_parallel(
    paths: Sequence[PathLike], sentence_count: int, origin: PathLike, encoding: str = "utf-8"
) -> list[list[str]]:
    """Read `paths`, each of which must have the `sentence_count` lines of the file `origin`."""
    if sentence_count == 0:
        raise AntiphonError(f"There are no sentences in {get_display_name(origin)}.")
    texts = [read_sentences(path, encoding) for path in paths]
    for path, lines in zip(paths, texts, strict=True):
        if len(lines) != sentence_count:
            has_trailing_blanks = (
                len(lines) > sentence_count and not "".join(lines[sentence_count:]).strip()
            )
            raise AntiphonError(
                f"{get_display_name(path)} has {len(lines):,} lines but "
                f"{get_display_name(origin)} has {sentence_count:,} "
                "sentences. Line k must correspond to sentence k"
                + (", and the blank lines at the end count too." if has_trailing_blanks else ".")
            )
    return texts
