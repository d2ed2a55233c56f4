"""Deciding which consecutive subtitle lines belong to one sentence."""

import re
from itertools import pairwise

import regex

from antiphon.documents.formats.subtitles.cues import DASH, CueSyntax, Line
from antiphon.documents.line_wrapping import continues_sentence, ends_sentence
from antiphon.text.spans import has_words

# Limits on a sentence that spans several cues.
_MAX_PAUSE_SECONDS = 2.0
_MAX_LINES = 10
_CAPITALIZED_IN_SENTENCE = regex.compile(r"(?<=\p{Ll} )\p{Lu}\w++")
# A WebVTT voice, or an ASS position, which a sign has.
_NEW_SPEAKER = re.compile(r"<v[ .]|\\(?:pos|move)\(")


class SentenceGrouper:
    """Groups the lines of `cues`, using the punctuation and case of the whole file as evidence."""

    def __init__(self, cues: list[list[Line]], syntax: CueSyntax) -> None:
        self._cues, self._syntax = cues, syntax
        texts = [syntax.strip_markup(" ".join(line.text for line in cue)) for cue in cues]
        # Automatic captions have no punctuation, so a missing period is no evidence there.
        self._is_punctuated = 5 * sum(map(ends_sentence, texts)) >= len(texts)
        self._is_uppercase = sum(map(str.isupper, texts)) > 0.9 * len(texts)
        self._names = {name for text in texts for name in _CAPITALIZED_IN_SENTENCE.findall(text)}

    def group_lines(self) -> list[list[Line]]:
        groups: list[list[Line]] = []
        for cue in self._cues:
            runs = [cue[:1]]
            for line, next_line in pairwise(cue):
                if not self._can_join_lines(line, next_line):
                    runs.append([])
                runs[-1].append(next_line)
            if groups and self._can_join_cues(groups[-1], runs[0]):
                groups[-1] += runs.pop(0)
            groups += runs
        return groups

    def _can_join_lines(self, line: Line, next_line: Line) -> bool:
        text, next_text = (self._syntax.strip_markup(item.text) for item in (line, next_line))
        is_sign = text.isupper() and not self._is_uppercase and sum(map(str.isalpha, text)) > 1
        return (
            has_words(text)
            and has_words(next_text)
            and not ends_sentence(text)
            and not (is_sign and not next_text.isupper() and not next_text[0].islower())
            and not text.endswith(("]", ")", "）"))  # A sound description.
            and not next_text.startswith(("[", "（"))
            and not re.search(
                f"{DASH}|[♪♫]", self._syntax.strip_markup(line.suffix + next_line.prefix)
            )
            and not _NEW_SPEAKER.search(next_line.raw)
        )

    def _can_join_cues(self, group: list[Line], run: list[Line]) -> bool:
        """Check whether `run` continues `group`. Tags prevent it, since they end with their cue."""
        last, first = group[-1], run[0]
        return (
            self._can_join_lines(last, first)
            and last.cue.speaker == first.cue.speaker
            and len(group) + len(run) <= _MAX_LINES
            and -0.5 <= first.cue.start_seconds - last.cue.end_seconds <= _MAX_PAUSE_SECONDS
            and not any(self._syntax.tag.search(line.text) for line in group + run)
            and not _NEW_SPEAKER.search(last.raw.replace("<v", ""))
            and self._has_continuation(last.text, first.text)
        )

    def _has_continuation(self, text: str, next_text: str) -> bool:
        if self._is_uppercase:
            return self._is_punctuated or continues_sentence(text, next_text)
        if text.isupper():  # A sign or a title.
            return False
        word = regex.search(r"\w++", next_text)
        # A capital starts a sentence, unless the word is also capitalized inside sentences.
        is_capitalized = word is None or (word[0][0].isupper() and word[0] not in self._names)
        return continues_sentence(text, next_text) or (self._is_punctuated and not is_capitalized)
