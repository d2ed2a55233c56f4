"""Resumable translation of large corpora, for back-translation and distillation."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import batched
from pathlib import Path

from antiphon.files import TEMPORARY_PATTERN, read_lines, write_lines
from antiphon.progress import log
from antiphon.search.options import SearchOptions
from antiphon.system.system import System
from antiphon.text.languages import Pair
from antiphon.text.lines import to_single_line

# Prefixed to a synthetic source, so that a model can tell it from real text (Caswell et al., 2019).
BACKTRANSLATION_TAG = "<BT>"
# The number of lines that are translated and saved together.
TRANSLATION_CHUNK_SIZE = 2000


def translate_resumably(
    system: System, lines: Iterable[str], search: SearchOptions, scratch_directory: Path
) -> Iterator[Pair]:
    """Yield each line with its translation, reusing the chunks saved in `scratch_directory`."""
    chunks = batched(map(to_single_line, lines), TRANSLATION_CHUNK_SIZE)
    for chunk_count, chunk in enumerate(chunks, 1):
        digest = hashlib.sha256("\n".join([search.model_dump_json(), *chunk]).encode())
        path = scratch_directory / f"{digest.hexdigest()}.txt"
        if not path.exists():
            write_lines(path, system.translate(chunk, **search.to_keywords()))
        yield from zip(chunk, read_lines(path), strict=True)
        if chunk_count % 10 == 0:
            log.info(f"Translated {chunk_count * TRANSLATION_CHUNK_SIZE:,} lines.")


def remove_saved_chunks(scratch_directory: Path) -> None:
    """Delete the files of `translate_resumably`, and `scratch_directory` if it is then empty."""
    for pattern in ("[0-9a-f]" * 64 + ".txt", TEMPORARY_PATTERN):
        for path in list(scratch_directory.glob(pattern)):
            path.unlink()
    with suppress(OSError):
        scratch_directory.rmdir()


def backtranslate_lines(
    system: System,
    lines: Iterable[str],
    search: SearchOptions,
    tagged: bool,
    scratch_directory: Path,
) -> Iterator[Pair]:
    """Yield `(translation, line)` pairs. If `tagged`, prefix `BACKTRANSLATION_TAG` to sources."""
    for target, source in translate_resumably(system, lines, search, scratch_directory):
        yield f"{BACKTRANSLATION_TAG} {source}" if tagged and source.strip() else source, target
