"""The invariants of each parser. A target may raise `AntiphonError`, but no other exception."""

import logging
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from itertools import chain, islice, pairwise
from operator import xor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import office_samples
import samples
from documents import packages
from documents.archives import read_parts
from documents.catalog_samples import SAMPLES as CATALOGS
from documents.translators import translate_to_uppercase

from antiphon.corpus.glossaries import read_glossary
from antiphon.corpus.ngrams import NgramModel
from antiphon.corpus.reading import read_pairs
from antiphon.documents import Document, DocumentContext, get_format, translate_sentences
from antiphon.documents.formats.base import TargetFile
from antiphon.documents.translating import translate_text
from antiphon.errors import AntiphonError
from antiphon.files import write_lines
from antiphon.progress import log
from antiphon.recipes.config import Recipe
from antiphon.recipes.loader import BUNDLED_RECIPE_DIRECTORY, read_recipe
from antiphon.reranking.moses_format import read_weights, write_weights
from antiphon.reranking.nbest import format_nbest_lines, read_nbest
from antiphon.text.lines import to_single_line
from antiphon.text.messages.icu import IcuMessage
from antiphon.text.messages.icu_parser import IcuParser, IcuSyntaxError
from antiphon.text.spans import SpanKind, find_spans

LANGUAGES = ("en", "de")
# Use tmpfs if available, since every input is written to a file.
_TEMPORARY_DIRECTORY_HANDLE = tempfile.TemporaryDirectory(
    dir="/dev/shm" if Path("/dev/shm").is_dir() else None
)
TEMPORARY_DIRECTORY = Path(_TEMPORARY_DIRECTORY_HANDLE.name)
log.setLevel(logging.ERROR)


def write_input(data: bytes, name: str = "input") -> Path:
    (path := TEMPORARY_DIRECTORY / name).write_bytes(data)
    return path


def call_without_error(function: Callable, *arguments: object):
    """Call `function` on input that must be valid, so that an `AntiphonError` is a failure."""
    try:
        return function(*arguments)
    except AntiphonError as error:
        raise AssertionError(error) from error


def check_nbest(data: bytes) -> None:
    lists = list(islice(read_nbest(write_input(data)), 100))
    lines = chain.from_iterable(
        format_nbest_lines(*indexed_list) for indexed_list in enumerate(lists)
    )
    call_without_error(write_lines, copy := write_input(b"", "copy"), lines)
    parsed_lists = call_without_error(list, read_nbest(copy))
    assert list(map(len, parsed_lists)) == list(map(len, lists))
    for old, new in zip(chain(*lists), chain(*parsed_lists), strict=True):
        assert new.text == to_single_line(old.text).strip(" ")
        assert (new.features, new.score) == (old.features, old.score)


def check_weights(data: bytes) -> None:
    if parsed := read_weights(write_input(data)):
        write_weights(copy := write_input(b"", "copy"), parsed)
        assert call_without_error(read_weights, copy) == parsed


def check_arpa(data: bytes) -> None:
    model = NgramModel.read_arpa(write_input(data))
    lines = ["a b a new", "", b" ".join(model.vocabulary.words).decode()]
    assert np.isfinite(scores := model.scores(lines)).all()
    model.write_arpa(copy := write_input(b"", "copy"))
    assert np.allclose(
        call_without_error(NgramModel.read_arpa, copy).scores(lines), scores, atol=1e-3
    )


def check_sgml(data: bytes) -> None:
    corpus_paths = f"{write_input(data, 'source.sgm')},{write_input(data, 'target.sgm')}"
    for source, target in read_pairs(corpus_paths, LANGUAGES):
        assert source == target == to_single_line(source)


def check_corpus(suffix: str, data: bytes) -> None:
    for side in chain.from_iterable(read_pairs(write_input(data, f"corpus.{suffix}"), LANGUAGES)):
        assert side == to_single_line(side.encode().decode())


def check_glossary(data: bytes) -> None:
    text = data.decode(errors="ignore")
    for match in read_glossary(write_input(data), LANGUAGES).find_matches(text):
        assert 0 <= match.start < match.end <= len(text)


def check_placeholders(data: bytes) -> None:
    """Check that a system's translation keeps every placeholder or reports a warning."""
    line = to_single_line(data.decode(errors="ignore"))
    spans = find_spans(line)
    assert all(0 <= start < end <= len(line) for start, end, _ in spans)
    assert all(first.end <= second.start for first, second in pairwise(spans))
    (candidate,) = call_without_error(_get_system().find_best_candidates, [line])
    translation = candidate.text
    assert translation == to_single_line(translation)
    expected_counts = Counter(
        line[start:end] for start, end, kind in spans if kind == SpanKind.PLACEHOLDER
    )
    assert candidate.warnings or all(
        translation.count(text) >= expected_count
        for text, expected_count in expected_counts.items()
    )


@cache
def _get_system():
    from lexicons import create_lexicon_system  # Only this target needs torch.

    return create_lexicon_system()


def check_recipe(data: bytes) -> None:
    """Parse `data` as a recipe file, or as overrides if it starts with `--set`."""
    if data.startswith(b"--set"):
        parsed = read_recipe("default", data[5:].decode(errors="ignore").split("\n"))
    else:
        parsed = read_recipe(write_input(data, "recipe.toml"))
    assert call_without_error(Recipe.parse, parsed.model_dump(exclude_unset=True)) == parsed


def check_document(format: str, data: bytes) -> None:
    text = data.decode(errors="ignore")
    identity_translation = translate_text(text, format, list, LANGUAGES)
    translation = call_without_error(
        translate_text, text, format, translate_to_uppercase, LANGUAGES
    )
    call_without_error(translate_text, translation, format, list, LANGUAGES)
    assert identity_translation == text or format in (
        "html",
        "po",
        "webvtt",
        "xliff",
    )  # These declare their language.


def check_catalog(format: str, data: bytes) -> None:
    """Check the round trip, that a translation parses, and that filling only adds keys."""
    spec, text = get_format(format), data.decode(errors="ignore")

    def fill_catalog(source: str, target: str | None) -> str:
        target_file = None if target is None else TargetFile("target", target.encode())
        context = DocumentContext("source", ("en", "ru"), target_file=target_file)
        document = Document(source.encode(), spec, context)
        return document.merge(translate_sentences([document], translate_to_uppercase)).data.decode()

    assert translate_text(text, format, list, ("en", "en")) == text
    translation = fill_catalog(text, None)
    if spec.is_bilingual:
        assert call_without_error(fill_catalog, translation, None) == translation
        return
    call_without_error(translate_text, translation, format, list, ("ru", "ru"))
    fill_catalog(text, fill_catalog(CATALOGS[format][0], None))


def check_package(format: str, create_package: Callable[[str], bytes], data: bytes) -> None:
    """Use `data` as the XML of the main part, since a mutated ZIP would fail its checksums."""
    package = create_package(data.decode(errors="ignore"))
    assert packages.translate_package(package, format, list).data == package
    translation = call_without_error(packages.translate_package, package, format).data
    assert list(read_parts(translation)) == list(read_parts(package))
    call_without_error(packages.translate_package, translation, format)


def check_archive(data: bytes) -> None:
    """Flip the bits of `data` in a valid archive, starting from its central directory."""
    package = packages.create_odf(office_samples.ODF[0])
    mask = data[: len(package)][::-1].rjust(len(package), b"\0")
    packages.translate_package(bytes(map(xor, package, mask)), "odt")


def check_icu(data: bytes) -> None:
    """Check that a translated ICU message can be parsed again."""
    try:
        message = IcuMessage(data.decode(errors="ignore"), ("en", "ru"))
    except IcuSyntaxError:
        return
    translations = [f"l'{variant.text} #{{'" for variant in message.variants]
    IcuParser(message.render_message(translations)).parse_message()


class Target(NamedTuple):
    check: Callable[[bytes], None]
    samples: list[str]


_RECIPES = [path.read_text("utf-8") for path in sorted(BUNDLED_RECIPE_DIRECTORY.glob("*.toml"))]
TARGETS = {
    "nbest": Target(check_nbest, samples.NBEST),
    "archive": Target(check_archive, ["\0" * 400]),
    "docx": Target(partial(check_package, "docx", packages.create_docx), office_samples.DOCX),
    "pptx": Target(partial(check_package, "pptx", packages.create_pptx), office_samples.PPTX),
    "xlsx": Target(partial(check_package, "xlsx", packages.create_xlsx), office_samples.XLSX),
    "odf": Target(partial(check_package, "ods", packages.create_odf), office_samples.ODF),
    "epub": Target(partial(check_package, "epub", packages.create_epub), office_samples.EPUB),
    "weights": Target(check_weights, samples.WEIGHTS),
    "arpa": Target(check_arpa, samples.ARPA),
    "sgml": Target(check_sgml, samples.SGML),
    "placeholders": Target(check_placeholders, samples.PLACEHOLDERS),
    "icu": Target(check_icu, samples.ICU),
    "recipe": Target(check_recipe, [*_RECIPES, *samples.RECIPES]),
    "glossary": Target(check_glossary, samples.CORPORA["csv"]),
    **{
        f"corpus-{suffix}": Target(partial(check_corpus, suffix), texts)
        for suffix, texts in samples.CORPORA.items()
    },
    **{format: Target(partial(check_catalog, format), texts) for format, texts in CATALOGS.items()},
    **{
        format: Target(partial(check_document, format), texts)
        for format, texts in samples.DOCUMENTS.items()
    },
}
