"""Resolution of a corpus name to its files and format."""

import re
from pathlib import Path

from antiphon.errors import AntiphonError
from antiphon.files import COMPRESSED_SUFFIXES, STANDARD_STREAM
from antiphon.text.languages import Languages, find_best_labels, score_language_match

_FORMATS_BY_SUFFIX = {
    **dict.fromkeys((".tsv", ".tab", ".csv"), "table"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    ".json": "json",
    **dict.fromkeys((".tmx", ".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff", ".xml"), "xml"),
    **dict.fromkeys((".po", ".pot"), "po"),
    **dict.fromkeys((".sgm", ".sgml"), "sgml"),
    # Catalogs with one file per language. A `.json` or `.xml` file can be one too.
    **dict.fromkeys((".arb", ".ftl", ".properties", ".strings", ".yaml", ".yml"), "catalog"),
    ".xcstrings": "xcstrings",
}
_UNSUPPORTED_SUFFIXES = ("xlsx", "xls", "ods", "parquet", "zip", "tar", "tgz", "docx", "sdltm")
_USAGE = (
    "Specify a corpus by the prefix of its two files, as SOURCE,TARGET, or as one bilingual file."
)


def get_file_format(path: Path) -> str | None:
    """Return the format that the suffix of `path` indicates, or None for plain text."""
    return _FORMATS_BY_SUFFIX.get(get_suffix(path))


def get_suffix(path: Path) -> str:
    """Return the lowercase suffix of `path`, ignoring a compression suffix."""
    return Path(_strip_compression_suffix(path.name)).suffix.lower()


def check_distinct_languages(languages: Languages) -> None:
    """Raise `AntiphonError` if the source and target language codes are equivalent."""
    if score_language_match(*languages) == 4:
        raise AntiphonError(
            f"The source and target languages are both {languages[0]}. Check --from and --to; "
            "two variants of one language need distinct codes, such as en-GB and en-US."
        )


def resolve_corpus(name: str, languages: Languages) -> tuple[list[Path], tuple[str, str] | None]:
    """Return the files of corpus `name` (one bilingual, or one per side) and any `#` columns."""
    check_distinct_languages(languages)
    path = _parse_path(name)
    if name == STANDARD_STREAM or (_is_file(path) and get_file_format(path)):
        return [path], None
    sides = _find_side_files(path, languages)
    if sides[0] and sides[1] and sides[0] != sides[1]:
        return [sides[0], sides[1]], None
    if _is_file(path):
        _check_bilingual(path, languages)
        return [path], None
    file, _, columns = name.rpartition("#")
    if file and _is_file(_parse_path(file)):
        return [_parse_path(file)], _parse_columns(file, columns)
    if paths := parse_path_pair(name):
        return paths, None
    raise _create_not_found_error(name, sides, languages)


def _parse_path(name: str) -> Path:
    return Path(name).expanduser() if name.startswith("~/") else Path(name)


def _is_file(path: Path) -> bool:
    """Return whether `path` is a regular file, a pipe or standard input."""
    return str(path) == STANDARD_STREAM or (path.exists() and not path.is_dir())


def _strip_compression_suffix(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(COMPRESSED_SUFFIXES) else name


def _find_side_files(prefix: Path, languages: Languages) -> list[Path | None]:
    return [_find_side_file(prefix, languages[side], languages[1 - side]) for side in (0, 1)]


def _find_side_file(prefix: Path, language: str, other_language: str) -> Path | None:
    """Find the file for `language`, with a suffix such as .zh, .ZH, .zh_CN.gz or .zho.txt."""
    if _is_file(exact_path := Path(f"{prefix}.{language}")):
        return exact_path
    paths: dict[str, Path] = {}
    for path in sorted(prefix.parent.iterdir()) if prefix.parent.is_dir() else []:
        if path.name.startswith(f"{prefix.name}.") and _is_file(path):
            suffix = _strip_compression_suffix(path.name)[len(prefix.name) + 1 :]
            paths.setdefault(re.sub(r"\.(txt|sgml?)$", "", suffix.lower()), path)
    matches = find_best_labels(language, paths, other_language)
    if len(matches) > 1:
        raise AntiphonError(
            f"Both {paths[matches[0]]} and {paths[matches[1]]} match the language {language}. "
            "Use the full language code, or specify the two files as SOURCE,TARGET."
        )
    return paths[matches[0]] if matches else None


def _check_bilingual(path: Path, languages: Languages) -> None:
    stem, _, suffix = _strip_compression_suffix(path.name).removesuffix(".txt").rpartition(".")
    if suffix.lower() in _UNSUPPORTED_SUFFIXES:
        raise AntiphonError(
            f"Cannot read a .{suffix} file; unpack {path} or save it as CSV or TMX."
        )
    if stem:
        prefix = path.with_name(stem)
        sides = _find_side_files(prefix, languages)
        if all(sides) and path in sides:
            raise AntiphonError(f"{path} is one side of a corpus. Use the prefix of both: {prefix}")


def _parse_columns(file: str, columns: str) -> tuple[str, str]:
    names = [name.strip() for name in columns.split(",")]
    if len(names) != 2 or not all(names) or names[0] == names[1]:
        raise AntiphonError(
            f"Expected two different columns after #, source first, as in '{file}#1,2'; "
            f"got {columns!r}."
        )
    return names[0], names[1]


def parse_path_pair(name: str) -> list[Path] | None:
    """Split `SOURCE,TARGET` into two existing paths, which may themselves contain commas."""
    for comma in re.finditer(",", name):
        paths = [_parse_path(part.strip()) for part in (name[: comma.start()], name[comma.end() :])]
        if all(map(_is_file, paths)):
            if paths[0] == paths[1]:
                raise AntiphonError(f"{paths[0]} is specified as both the source and the target.")
            return paths
    return None


def _create_not_found_error(
    name: str, sides: list[Path | None], languages: Languages
) -> AntiphonError:
    if any(sides):
        language = languages[sides.index(None)] if None in sides else languages[1]
        existing = sides[0] or sides[1]
        return AntiphonError(
            f"There is {existing} but no {name}.{language}. Check --from and --to."
        )
    if _parse_path(name).is_dir():
        return AntiphonError(
            f"{name} is a directory. {_USAGE} An example of a prefix is {Path(name, 'train')}."
        )
    if "#" in name:
        return AntiphonError(f"There is no file {name.rpartition('#')[0]}.")
    if name.count(",") == 1:
        missing = [part for part in name.split(",") if not _is_file(_parse_path(part.strip()))]
        return AntiphonError(f"There is no file {' or '.join(map(repr, missing))}. {_USAGE}")
    expected = " and ".join(f"{name}.{language}" for language in languages)
    return AntiphonError(f"There is no file {name}, and no {expected}. {_USAGE}")
