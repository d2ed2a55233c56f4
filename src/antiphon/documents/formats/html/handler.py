"""The HTML `DocumentFormat`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from html import escape
from itertools import chain, groupby, islice

from antiphon.documents.edits import Edit, apply_edits, embed_tag_edits
from antiphon.documents.formats.attributes import set_attribute, set_utf8_charset
from antiphon.documents.formats.html.attribute_text import create_attribute_edits, find_markup_edits
from antiphon.documents.formats.html.tokenizer import Token, tokenize_html
from antiphon.documents.formats.language_labels import get_direction
from antiphon.documents.formats.text_format import ProseFormat
from antiphon.documents.line_wrapping import ends_sentence
from antiphon.documents.passages import InlineTag, balance_tags
from antiphon.documents.segments import Translation
from antiphon.text.languages import Languages, get_scripts, score_language_match, to_language_tag
from antiphon.text.spans import has_words

_REPLACED_ELEMENTS = ("img", "input", "embed")
_HIDDEN_ELEMENTS = ("script", "style", "rp", "rt")
# A longer run of inline tokens is split at its next sentence end, which bounds a segment's memory.
_MAX_RUN_TOKENS = 2000


class HtmlFormat(ProseFormat):
    adds_charset = True  # To an ASCII page whose translation is not ASCII.

    def create_edits(self, text: str) -> Iterator[Edit]:
        tokens, error_offset = tokenize_html(text, self.context.source_language)
        if error_offset is not None:
            raise self.source.create_error(
                error_offset,
                f"the tag, comment or script at {text[error_offset : error_offset + 30]!r} is "
                "unterminated. Close it or, for a less-than sign, write &lt;.",
            )
        return create_html_edits(text, tokens, self.context.source_language)

    def merge_text(self, translations: Mapping[str, Translation]) -> str:
        page = _update_declarations(super().merge_text(translations), self.context.languages)
        requires_charset = self.source.text.isascii() and not page.isascii()
        return _add_charset(page) if requires_charset and self.adds_charset else page


def create_html_edits(text: str, tokens: Iterable[Token], language: str) -> Iterator[Edit]:
    """Yield edits for the runs of inline `tokens` and the attributes that have words."""
    # XHTML without a DTD does not define `&nbsp;`.
    escape_text = partial(_escape_text, nbsp="&nbsp;" if "&nbsp;" in text else "&#160;")
    for group in _group_inline_tokens(tokens):
        for run in _split_link_list(group):
            if any(map(_has_words, run)):
                passage = balance_tags(_convert_tokens(text, run))
                edit = Edit.from_passage(run[0].start, run[-1].end, passage, escape_text)
                yield embed_tag_edits(edit, lambda tag: find_markup_edits(tag.raw, language))
            else:
                yield from (edit for token in run for edit in create_attribute_edits(text, token))


def _group_inline_tokens(tokens: Iterable[Token]) -> Iterator[list[Token]]:
    """Yield the runs of tokens between block tags, and each block tag. An overlong run is split."""
    run: list[Token] = []
    for token in tokens:
        if not token.is_block:
            run.append(token)
        if run and (token.is_block or _is_run_full(run)):
            yield run
            run = []
        if token.is_block:
            yield [token]
    if run:
        yield run


def _is_run_full(run: list[Token]) -> bool:
    last = run[-1]
    if len(run) < _MAX_RUN_TOKENS:
        return False
    is_sentence_end = ends_sentence(last.name.strip()) if last.kind == "text" else last.name == "br"
    return (is_sentence_end and last.is_prose) or len(run) >= 10 * _MAX_RUN_TOKENS


def _convert_tokens(text: str, tokens: list[Token]) -> Iterator[str | InlineTag]:
    for is_prose, group in groupby(tokens, key=lambda token: token.is_prose):
        if is_prose:
            yield from (convert_token(text, token) for token in group)
            continue
        run = list(group)
        first, last = run[0], run[-1]
        yield InlineTag(
            text[first.start : last.end],
            "hidden" if first.name in _HIDDEN_ELEMENTS else "word",
            # Moving an unclosed element would pull other words into it.
            is_fixed=last.kind != "end" or last.name != first.name,
        )


def convert_token(text: str, token: Token) -> str | InlineTag:
    """Convert a `token` of the HTML `text` to a passage part."""
    raw = text[token.start : token.end]
    match token.kind:
        case "text":
            return token.name
        case _ if token.name == "br":
            return InlineTag(raw, "break")
        case "start":
            return InlineTag(raw, "open", token.name)
        case "end":
            return InlineTag(raw, "close", token.name)
    return InlineTag(raw, "word" if token.name in _REPLACED_ELEMENTS else "hidden")


def _escape_text(text: str, nbsp: str) -> str:
    return escape(text, quote=False).replace("\xa0", nbsp)


def _has_words(token: Token) -> bool:
    return token.kind == "text" and token.is_prose and has_words(token.name)


def _split_link_list(tokens: list[Token]) -> list[list[Token]]:
    """Split `tokens` at each link if all words are inside links, as in a navigation menu."""
    runs: list[list[Token]] = [[]]
    in_link = False
    for token in tokens:
        if token.kind != "text" and token.name == "a":
            in_link = token.kind == "start"
            runs.append([])
        elif _has_words(token) and not in_link:
            return [tokens]
        runs[-1].append(token)
    return runs


def _update_declarations(page: str, languages: Languages) -> str:
    edits = (
        Edit.from_text(token.start, token.end, tag)
        for token in tokenize_html(page, languages[0])[0]
        if token.kind not in ("text", "end")
        and (token.attributes or token.name in ("html", "?xml"))
        and (tag := _update_tag(page, token, languages)) != page[token.start : token.end]
    )
    return apply_edits(page, edits)


def _update_tag(page: str, token: Token, languages: Languages) -> str:
    """Return the tag with its language, direction and charset set for the translation."""
    tag, attributes = page[token.start : token.end], token.attributes
    source, target = languages
    http_equiv = attributes.get("http-equiv", "").lower()
    if token.name == "?xml" or (token.name == "meta" and (http_equiv or "charset" in attributes)):
        tag = set_utf8_charset(tag)
    if not token.is_prose or not get_scripts(target):
        return tag
    names = ["content"] if http_equiv == "content-language" else ["lang", "xml:lang"]
    for name in filter(attributes.__contains__, names):
        declared = attributes[name]
        # A template expression, or the unknown code of an inner element, is kept.
        is_page_label = token.name in ("html", "body") and re.fullmatch(r"[\w-]*", declared)
        is_translated = is_page_label or score_language_match(source, declared)
        if is_translated and score_language_match(target, declared) < 2:
            tag = set_attribute(tag, name, to_language_tag(target))
    has_direction = token.name == "html" or (token.name == "body" and "dir" in attributes)
    if has_direction and get_direction(source) != get_direction(target):
        tag = set_attribute(tag, "dir", get_direction(target))
    return tag


def _add_charset(page: str) -> str:
    """Add `<meta charset>` to a full page that has none."""
    tags = (token for token in tokenize_html(page, "")[0] if token.kind in ("start", "single"))
    first_tags = list(islice(tags, 2))
    roots = [token for token in first_tags if token.name in ("html", "head")]
    meta_tags = (page[tag.start : tag.end] for tag in chain(first_tags, tags) if tag.name == "meta")
    if not roots or any("charset" in tag.lower() for tag in meta_tags):
        return page
    return f'{page[: roots[-1].end]}<meta charset="utf-8"/>{page[roots[-1].end :]}'
