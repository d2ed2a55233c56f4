"""The n-best format of Moses and Marian: `number ||| text ||| features ||| total`."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from antiphon.errors import AntiphonError
from antiphon.files import PathLike, get_display_name, is_pipe, read_chunks, read_lines
from antiphon.progress import log
from antiphon.reranking.candidates import Candidate
from antiphon.reranking.moses_format import format_features, parse_features, parse_number
from antiphon.text.lines import to_single_line

MAX_SKIPPED = 1_000_000
# (candidates, characters) limits: for one sentence, and for a file that is loaded in full.
SENTENCE_LIMITS, FILE_LIMITS = (100_000, 100_000_000), (5_000_000, 1_000_000_000)

_SEPARATOR = "|||"
_SENTENCE_ID = re.compile(r"[0-9]{1,18}")
# A hard alignment (`0-0 1-1`), Moses phrase spans (`0-1=0`), a Marian soft alignment, or empty.
_ALIGNMENT = re.compile(r"\s*(\d[\d.]*[-=,][\d\s.,=e-]*)?")


def read_nbest(path: PathLike, encoding: str = "utf-8") -> Iterator[list[Candidate]]:
    """Yield each sentence's candidates, in file order.

    A skipped sentence id yields one empty candidate, so that later sentences stay aligned.
    """
    return _parse_nbest_lists(path, read_lines(path, encoding))


def read_whole_nbest(path: PathLike, encoding: str = "utf-8") -> list[list[Candidate]]:
    """Load all n-best lists into memory, or raise if the file exceeds `FILE_LIMITS`."""

    def enforce_limits(texts: Iterator[str], count_lines: Callable[[str], int]) -> Iterator[str]:
        line_count = character_count = 0
        for text in texts:
            line_count, character_count = (
                line_count + count_lines(text),
                character_count + len(text),
            )
            if line_count > FILE_LIMITS[0] or character_count > FILE_LIMITS[1]:
                raise AntiphonError(
                    f"{get_display_name(path)} has {_describe_limits(FILE_LIMITS)}; use fewer "
                    "sentences or candidates."
                )
            yield text

    if not is_pipe(path):  # Check the limits first: counting is far cheaper than parsing.
        deque(enforce_limits(read_chunks(path, encoding), lambda text: text.count("\n")), maxlen=0)
    return list(_parse_nbest_lists(path, enforce_limits(read_lines(path, encoding), lambda _: 1)))


def _describe_limits(limits: tuple[int, int]) -> str:
    return f"over {limits[0]:,} candidates or {limits[1]:,} characters"


def _parse_nbest_lists(path: PathLike, lines: Iterator[str]) -> Iterator[list[Candidate]]:
    current_id, skipped_count, character_count = -1, 0, 0
    candidates: list[Candidate] = []
    for line_number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            sentence_id, candidate = _parse_line(line)
            _check_order(current_id, sentence_id, skipped_count)
            character_count = character_count * (sentence_id == current_id) + len(line)
            if sentence_id == current_id and (
                len(candidates) == SENTENCE_LIMITS[0] or character_count > SENTENCE_LIMITS[1]
            ):
                raise AntiphonError(
                    f"sentence {sentence_id} has {_describe_limits(SENTENCE_LIMITS)}. Keep only "
                    "the best, and check "
                    "that each sentence has a distinct number"
                )
        except AntiphonError as error:
            raise AntiphonError(
                f"{get_display_name(path)}, line {line_number}: {error}."
            ) from error
        if sentence_id > current_id:
            if candidates:
                yield candidates
            for _ in range(current_id + 1, sentence_id):
                skipped_count += 1
                yield [Candidate("")]
            current_id, candidates = sentence_id, []
        candidates.append(candidate)
    if candidates:
        yield candidates
    if skipped_count:
        log.warning(
            f"{get_display_name(path)} skips {skipped_count:,} of the sentence numbers from 0 to "
            f"{current_id:,}; "
            "each counts as an empty translation."
        )


def format_nbest_lines(sentence_id: int, candidates: Iterable[Candidate]) -> Iterator[str]:
    """Yield the n-best lines for the zero-based `sentence_id`."""
    for candidate in candidates:
        text = to_single_line(candidate.text)
        if _strip_extra_fields(text) != text:
            # The text's suffix would parse as an alignment field, so append an empty one.
            text = f"{text} {_SEPARATOR}"
        features = " ".join(format_features(candidate.features))
        yield f" {_SEPARATOR} ".join(
            [str(sentence_id), text, features, repr(float(candidate.score))]
        )


def _parse_line(line: str) -> tuple[int, Candidate]:
    """Parse fields from both ends, since the text field may itself contain the separator."""
    if "\r" in line and re.search(r"\r\d+ ?\|\|\|", line):
        raise AntiphonError("its lines end in a bare CR; save the file with LF or CRLF line ends")
    sentence_id, _, rest = line.partition(_SEPARATOR)
    for _ in range(2):  # Moses' optional alignments
        before, _, last_field = rest.rpartition(_SEPARATOR)
        if _ALIGNMENT.fullmatch(last_field):
            rest = before
    fields = rest.rsplit(_SEPARATOR, 2)
    if len(fields) < 3 or not _SENTENCE_ID.fullmatch(sentence_id.strip()):
        raise AntiphonError(f"{line[:60]!r} is not `number ||| text ||| features ||| total`")
    text, features, total = fields
    text = _strip_extra_fields(text).strip(" \t")
    return int(sentence_id.strip()), Candidate(text, parse_features(features), parse_number(total))


def _strip_extra_fields(text: str) -> str:
    """Remove the alignment and word score fields that Marian may write after the text."""
    before, separator, last_field = text.rpartition(_SEPARATOR)
    if separator and last_field.lstrip().startswith("WordScores="):
        text = before
        before, separator, last_field = text.rpartition(_SEPARATOR)
    return before if separator and _ALIGNMENT.fullmatch(last_field) else text


def _check_order(current_id: int, sentence_id: int, skipped_count: int) -> None:
    if sentence_id < current_id:
        raise AntiphonError(
            f"sentence {sentence_id} comes after sentence {current_id}. If these are several "
            "lists for the same sentences, merge them with `sort -s -n -k1,1`"
        )
    if skipped_count + sentence_id - current_id - 1 > MAX_SKIPPED:
        raise AntiphonError(
            f"by sentence {sentence_id} the list skips over {MAX_SKIPPED:,} numbers; "
            "number the sentences from 0"
        )
