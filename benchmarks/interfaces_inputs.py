"""The files that `interfaces.py` times the features on, made from a corpus and a test set."""

import html
import json
from collections.abc import Callable
from itertools import batched
from pathlib import Path

from antiphon.corpus.reading import write_pairs
from antiphon.files import write_lines
from antiphon.text.languages import Pair
from antiphon.text.units import find_unit_spans

Lines = list[str]


def write_inputs(
    directory: Path, languages: tuple[str, str], test: list[Pair], corpus: list[Pair]
) -> None:
    """`few` is a quarter of the test set, for features that run a whole system."""
    directory.mkdir()
    write_pairs(directory / "corpus", languages, corpus)
    write_lines(directory / "pool", (target for _, target in corpus))
    for name, pairs in {"test": test, "few": test[: len(test) // 4 or 1]}.items():
        write_pairs(directory / name, languages, pairs)
        write_lines(directory / f"{name}.sources", (source for source, _ in pairs))
        write_lines(directory / f"{name}.targets", (target for _, target in pairs))
    sources = [source for source, _ in test]
    write_lines(directory / "spans", _add_markup(sources, "<b>{}</b>", 1))
    write_lines(
        directory / "terms.tsv", map("\t".join, [languages, *_create_terms(test[::10]).items()])
    )
    for suffix, document in DOCUMENTS.items():
        write_lines(directory / f"document.{suffix}", document(sources, languages))


def _find_middle_phrase(line: str) -> tuple[int, int]:
    """Return the character span of two words from the middle of `line`."""
    words = [span for span in find_unit_spans(line) if line[slice(*span)].isalnum()] or [
        (0, len(line))
    ]
    middle = words[(len(words) - 1) // 2 :][:2]
    return middle[0][0], middle[-1][1]


def _create_terms(pairs: list[Pair]) -> dict[str, str]:
    """Map a phrase of each source to a phrase of its reference, which a model rarely produces."""
    return {
        source[slice(*_find_middle_phrase(source))]: target[slice(*_find_middle_phrase(target))]
        for source, target in pairs
    }


def _add_markup(
    lines: Lines, markup: str, interval: int = 5, escape: Callable[..., str] = str
) -> Lines:
    def wrap_phrase(line: str) -> str:
        start, end = _find_middle_phrase(line)
        return escape(line[:start]) + markup.format(escape(line[start:end])) + escape(line[end:])

    return [
        escape(line) if index % interval else wrap_phrase(line) for index, line in enumerate(lines)
    ]


def _format_text(lines: Lines, _: tuple[str, str]) -> Lines:
    return [f"{' '.join(block)}\n" for block in batched(lines, 4)]


def _format_markdown(lines: Lines, _: tuple[str, str]) -> Lines:
    sections = batched(_add_markup(lines, "[{}](page.md)"), 4)
    return [f"## {title}\n\n{' '.join(rest)}\n" for title, *rest in sections]


def _format_html(lines: Lines, _: tuple[str, str]) -> Lines:
    sections = batched(_add_markup(lines, "<b>{}</b>", escape=html.escape), 4)
    return [f"<h2>{title}</h2>\n<p>{' '.join(rest)}</p>" for title, *rest in sections]


def _format_po(lines: Lines, _: tuple[str, str]) -> Lines:
    header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'
    quoted = (json.dumps(line, ensure_ascii=False) for line in _add_markup(lines, "{} %s"))
    return [
        header,
        *(f'msgctxt "{index}"\nmsgid {text}\nmsgstr ""\n' for index, text in enumerate(quoted)),
    ]


def _format_xliff(lines: Lines, languages: tuple[str, str]) -> Lines:
    sources = enumerate(_add_markup(lines, '<g id="1">{}</g>', escape=html.escape))
    return [
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">',
        '<file original="a" datatype="plaintext" source-language="{}" target-language="{}">'.format(
            *languages
        ),
        "<body>",
        *(
            f'<trans-unit id="{index}"><source>{text}</source></trans-unit>'
            for index, text in sources
        ),
        "</body></file></xliff>",
    ]


def _format_srt(lines: Lines, _: tuple[str, str]) -> Lines:
    def format_timestamp(seconds: int) -> str:
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02},000"

    cues = enumerate(_add_markup(lines, "<i>{}</i>"), 1)
    return [
        f"{index}\n{format_timestamp(5 * index)} --> {format_timestamp(5 * index + 3)}\n{text}\n"
        for index, text in cues
    ]


def _format_wmt(lines: Lines, languages: tuple[str, str]) -> Lines:
    segments = (
        f'<seg id="{index}">{html.escape(line)}</seg>' for index, line in enumerate(lines, 1)
    )
    start_tags = f'<dataset id="a"><doc id="a"><src lang="{languages[0]}"><p>'
    return [start_tags, *segments, "</p></src></doc></dataset>"]


DOCUMENTS = {
    "txt": _format_text,
    "md": _format_markdown,
    "html": _format_html,
    "po": _format_po,
    "xlf": _format_xliff,
    "srt": _format_srt,
    "xml": _format_wmt,
}
