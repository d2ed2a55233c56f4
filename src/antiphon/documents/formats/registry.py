"""The registry of document formats. A format's module is imported only when it is used."""

import importlib
import re
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from antiphon.errors import AntiphonError
from antiphon.files import COMPRESSED_SUFFIXES, PathLike
from antiphon.text.languages import get_primary_subtag

if TYPE_CHECKING:
    from antiphon.documents.formats.base import DocumentFormat

_SIGNATURE_SEARCH_BYTES = 1 << 16
_LOCALIZATION_WORD = re.compile(
    r"(?i)arb|i18n|l10n|intl|lang(?:uage)?s?|locali[sz]\w+|locales?"
    r"|\w*(?:bundle|messages|strings|translations?)"
)


@dataclass(frozen=True)
class FormatSpec:
    """Everything that is known about a format without importing it."""

    name: str
    class_path: str  # "module:Class". A leading dot is relative to this package.
    suffixes: tuple[str, ...]
    _: KW_ONLY
    # For a suffix that several formats use: a regex that the start of the data must contain.
    signature: bytes = b""
    declares_encoding: bool = False  # The file can name its own encoding.
    allows_bom: bool = True  # A byte order mark in the input is kept in the output.
    # The file has both source and target text, so it is filled in place and never replaced.
    is_bilingual: bool = False
    template_suffixes: tuple[str, ...] = ()  # The `suffixes` of files that have no target text.
    update_command: str = ""  # Adds new source text to a bilingual file. Shown in errors.
    # Each language has its own file, and an existing output is passed as `context.target_file`.
    updates_target: bool = False
    supports_fuzzy: bool = False
    keeps_encoding: bool = False  # The output has the encoding of the input, and not UTF-8.
    # Most files with these suffixes are data or settings. See `is_localization_path`.
    is_generic: bool = False
    is_binary: bool = False  # The file is not text, so it cannot be passed as a string.
    # The peak memory of a dense file, in multiples of 40 bytes per byte. The server admits by it.
    memory_factor: int = 1

    @property
    def is_catalog(self) -> bool:
        """Whether segments can have existing translations."""
        return self.is_bilingual or self.updates_target

    def load_class(self) -> "type[DocumentFormat]":
        module_name, _, class_name = self.class_path.partition(":")
        return getattr(importlib.import_module(module_name, __package__), class_name)


def _create_catalog_spec(name: str, *suffixes: str, **options: Any) -> FormatSpec:
    options = {"updates_target": True, "supports_fuzzy": True} | options
    return FormatSpec(name, ".catalogs.handler:CatalogFormat", suffixes, **options)


FORMATS = [
    FormatSpec("text", ".plain_text:PlainTextFormat", (".txt", ".text")),
    FormatSpec("lines", ".lines:LinesFormat", ()),
    FormatSpec("markdown", ".markdown.handler:MarkdownFormat", (".md", ".markdown")),
    FormatSpec("mdx", ".markdown.handler:MdxFormat", (".mdx",)),
    FormatSpec(
        "html", ".html.handler:HtmlFormat", (".html", ".htm", ".xhtml"), declares_encoding=True
    ),
    FormatSpec(
        "po",
        ".po.handler:PoFormat",
        (".po", ".pot"),
        declares_encoding=True,
        allows_bom=False,
        is_bilingual=True,
        template_suffixes=(".pot",),
        update_command="msgmerge --update --no-fuzzy-matching",
        supports_fuzzy=True,
    ),
    FormatSpec(
        "xliff",
        ".xliff.handler:XliffFormat",
        (".xliff", ".xlf"),
        declares_encoding=True,
        is_bilingual=True,
    ),
    _create_catalog_spec("json", ".json", ".arb", supports_fuzzy=False, is_generic=True),
    _create_catalog_spec("yaml", ".yml", ".yaml", is_generic=True, memory_factor=2),
    _create_catalog_spec("android", ".xml", signature=rb"<resources[\s/>]", declares_encoding=True),
    _create_catalog_spec("strings", ".strings", keeps_encoding=True),
    _create_catalog_spec(
        "properties", ".properties", keeps_encoding=True, is_generic=True, memory_factor=2
    ),
    _create_catalog_spec("fluent", ".ftl", memory_factor=2),
    FormatSpec(
        "xcstrings",
        ".catalogs.handler:XcstringsFormat",
        (".xcstrings",),
        memory_factor=5,
        is_bilingual=True,
        supports_fuzzy=True,
    ),
    FormatSpec(
        "csv",
        ".catalogs.csv_table:CsvFormat",
        (".csv",),
        is_bilingual=True,
        supports_fuzzy=True,
        is_generic=True,
    ),
    FormatSpec("docx", ".office.ooxml:OoxmlFormat", (".docx",), is_binary=True),
    FormatSpec("pptx", ".office.ooxml:OoxmlFormat", (".pptx",), is_binary=True),
    FormatSpec("xlsx", ".office.xlsx:XlsxFormat", (".xlsx",), is_binary=True),
    FormatSpec("odt", ".office.odf:OdfFormat", (".odt",), is_binary=True),
    FormatSpec("odp", ".office.odf:OdfFormat", (".odp",), is_binary=True),
    FormatSpec("ods", ".office.odf:OdfFormat", (".ods",), is_binary=True),
    FormatSpec("epub", ".epub:EpubFormat", (".epub",), is_binary=True),
    FormatSpec("srt", ".subtitles.srt:SrtFormat", (".srt",)),
    FormatSpec("webvtt", ".subtitles.webvtt:WebVttFormat", (".vtt",)),
    FormatSpec("ass", ".subtitles.ass:AssFormat", (".ass", ".ssa")),
    FormatSpec("wmt", ".wmt:WmtFormat", (".xml", ".sgm", ".sgml"), declares_encoding=True),
]


def list_suffixes() -> list[str]:
    return list(dict.fromkeys(suffix for spec in FORMATS for suffix in spec.suffixes))


def get_suffix(path: PathLike) -> str:
    """Return the lowercase suffix of `path`, ignoring a compression suffix."""
    path = Path(path)
    return (path.with_suffix("") if path.suffix in COMPRESSED_SUFFIXES else path).suffix.lower()


def get_format(name: str) -> FormatSpec:
    """Return the format with this name or suffix."""
    if spec := _find_format(name):
        return spec
    names = ", ".join(spec.name for spec in FORMATS)
    raise AntiphonError(f"Unknown document format {name!r}; choose one of {names}.")


def detect_format(suffix: str, data: bytes = b"") -> FormatSpec | None:
    """Return the format for `suffix`, preferring one whose signature matches `data`."""
    specs = [spec for spec in FORMATS if suffix in spec.suffixes]
    head = data[:_SIGNATURE_SEARCH_BYTES]
    matches = [spec for spec in specs if re.search(spec.signature, head)]
    return max(matches or specs, key=lambda spec: bool(spec.signature), default=None)


def is_localization_path(path: Path, source_language: str) -> bool:
    """Check whether the last three parts of `path` name the source language or localization."""
    words = re.findall(r"[A-Za-z0-9]+", " ".join(path.parts[-3:]))
    language = get_primary_subtag(source_language)
    return any(word == language or _LOCALIZATION_WORD.fullmatch(word) for word in words)


def is_bilingual(path: PathLike, format: str | None = None) -> bool:
    """Check whether a file has both source and target text, by `format` or else by its suffix."""
    name = format or get_suffix(path)
    spec = _find_format(name)
    return bool(spec and spec.is_bilingual and _to_suffix(name) not in spec.template_suffixes)


def check_overwrite_allowed(output: PathLike, input: PathLike) -> None:
    """Raise an error if `output` is an existing bilingual file other than `input`."""
    path = Path(output)
    has_translations = is_bilingual(path) and path.is_file() and path.stat().st_size
    if has_translations and not (Path(input).is_file() and path.samefile(input)):
        command = get_format(get_suffix(path)).update_command
        method = f"with `{command}` " if command else ""
        raise AntiphonError(
            f"{output} exists, and replacing it would lose the translations in it. To keep them, "
            f"add the new source text to it {method}and pass it as both --input and --output. "
            "To discard them, delete the file."
        )


def _find_format(name: str) -> FormatSpec | None:
    named = (spec for spec in FORMATS if spec.name == name.lower())
    return next(named, None) or detect_format(_to_suffix(name))


def _to_suffix(name: str) -> str:
    return f".{name.lower().lstrip('.')}"
