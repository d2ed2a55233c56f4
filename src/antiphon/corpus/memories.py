"""Translation memory reader."""

from collections.abc import Iterable, Iterator

from antiphon.corpus.formats.path_resolution import get_file_format
from antiphon.corpus.formats.po import read_po_memory_entries
from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.corpus.reading import list_corpus_files, read_pairs
from antiphon.errors import AntiphonError
from antiphon.files import PathLike
from antiphon.files.reading import MAX_CHARACTERS, MAX_LINES
from antiphon.progress import log
from antiphon.text.languages import Languages, Pair
from antiphon.text.translation_memory import TranslationMemory


def read_memory(
    corpora: PathLike | Iterable[PathLike], languages: Languages, encoding: str = "utf-8"
) -> TranslationMemory:
    """Read one or more `corpora` as a translation memory. Later entries override earlier ones."""
    names = [corpora] if isinstance(corpora, PathLike) else corpora
    entries = (entry for name in names for entry in _read_entries(name, languages, encoding))
    return TranslationMemory(_enforce_size_limit(entries), languages)


def _read_entries(corpus: PathLike, languages: Languages, encoding: str) -> Iterator[Pair]:
    path, *other_paths = list_corpus_files(corpus, languages)
    if other_paths or get_file_format(path) != "po":
        yield from read_pairs(corpus, languages, encoding)
        return
    context = ReaderContext(path, languages, encoding)
    yield from read_po_memory_entries(context)
    if skipped := context.describe_skips():
        log.info(f"{context.name}: skipped {skipped}.")


def _enforce_size_limit(pairs: Iterable[Pair]) -> Iterator[Pair]:
    character_count = 0
    for pair_count, pair in enumerate(pairs, 1):
        character_count += len(pair[0]) + len(pair[1])
        if character_count > MAX_CHARACTERS or pair_count > MAX_LINES:
            raise AntiphonError(
                f"The translation memory has over {MAX_CHARACTERS:,} characters or {MAX_LINES:,} "
                "pairs, the limit for loading it into RAM. Use only the entries for this product."
            )
        yield pair
