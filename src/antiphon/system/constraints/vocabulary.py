"""What text a generator can read and write."""

from antiphon.search.base_ensemble import BaseEnsemble
from antiphon.system.segments import Range
from antiphon.text.character_coverage import CharacterCoverage
from antiphon.text.glossary import lowercase_initial
from antiphon.text.languages import get_primary_subtag
from antiphon.text.spans import Span

# For a generator without a tokenizer. It bounds span alignment, which is quadratic in the length.
_MAX_SEGMENT_CHARACTERS = 2000
_MIN_CAPITALIZED_RANK_RATIO = 3
_NOUN_CAPITALIZING_LANGUAGES = ("de", "lb")


class Vocabulary:
    """The open vocabulary of a text-level generator, which accepts any character."""

    def __init__(self, languages: tuple[str, str]) -> None:
        self.languages, self.source_language = languages, languages[0]
        self.target_uses_spaces = get_primary_subtag(languages[1]) not in ("ja", "zh")

    def fits_source_length(self, text: str) -> bool:
        """Return whether `text` is short enough to translate as one segment."""
        return len(text) <= _MAX_SEGMENT_CHARACTERS

    def can_read(self, text: str) -> bool:
        """Return whether the source vocabulary covers every character of `text`."""
        return True

    def can_generate(self, text: str) -> bool:
        """Return whether the target vocabulary encodes `text` without unknown tokens."""
        return True

    def is_frequent_word(self, word: str) -> bool:
        """Return whether the source vocabulary shows that `word` was frequent in training."""
        return False

    def is_usually_lowercase(self, word: str) -> bool:
        """Return whether `word` was far more frequent in lower case than capitalized."""
        return False

    def find_unsupported_spans(self, text: str) -> list[Span]:
        """Return the spans of `text` that the generator cannot read, which must be copied."""
        return []

    def normalize_punctuation(self, text: str) -> str:
        """Replace unsupported dashes, quotes and spaces with ASCII, keeping all offsets."""
        return text

    def normalize_case(self, text: str) -> str:
        """Recase the uppercase `text` to suit the source vocabulary, keeping all offsets."""
        return text

    def find_folded_ranges(self, text: str) -> list[Range]:
        """Return the runs of characters such as `³` whose meaning the tokenizer would lose."""
        return []

    def find_respellings(self, text: str) -> list[tuple[int, int, str]]:
        """Return the edits that remove format characters and fold width forms."""
        return [
            (offset, offset + 1, "") for offset, character in enumerate(text) if character == "\xad"
        ]

    def find_uppercase_ranges(self, text: str) -> list[Range]:
        """Return the runs of uppercase words that the generator must read in normal case."""
        return []

    def is_word_boundary(self, left: str, right: str) -> bool:
        """Return whether `left` and `right`, which only markup separates, are two words."""
        return left[-1].islower() and right[0].isupper()

    def is_capitalized(self, target: str) -> bool:
        """Return whether the first word of `target` keeps its capital inside a sentence."""
        return get_primary_subtag(self.languages[1]) in _NOUN_CAPITALIZING_LANGUAGES


class EnsembleVocabulary(Vocabulary):
    """The vocabulary that an ensemble's tokenizers define."""

    def __init__(self, ensemble: BaseEnsemble) -> None:
        super().__init__(ensemble.languages)
        self.target_uses_spaces |= ensemble.target_tokenizer.kind == "words"
        self._tokenizer = ensemble.source_tokenizer
        self._max_source_length = ensemble.config.max_source_length
        self._source = CharacterCoverage(ensemble.source_tokenizer, ensemble.languages[0])
        self._target = CharacterCoverage(ensemble.target_tokenizer, ensemble.languages[1])

    def fits_source_length(self, text: str) -> bool:
        # A token has at least one byte, so most lines need not be encoded here.
        limit = self._max_source_length
        return len(text.encode()) < limit or len(self._tokenizer.encode(text)) <= limit

    def can_read(self, text: str) -> bool:
        return not self._source.find_unsupported_characters(text)

    def can_generate(self, text: str) -> bool:
        return not self._target.has_unknown_tokens(text)

    def is_frequent_word(self, word: str) -> bool:
        ids = self._tokenizer.encode(word)
        return len(ids) < 3 and ids[0] not in self._tokenizer.suppressed_ids

    def is_usually_lowercase(self, word: str) -> bool:
        is_unknown, token_count, rank = self._source.get_rarity(word.lower())
        scaled_rarity = False, 1, rank * _MIN_CAPITALIZED_RANK_RATIO
        is_token = not is_unknown and token_count == 1
        return is_token and scaled_rarity < self._source.get_rarity(word.title())

    def find_unsupported_spans(self, text: str) -> list[Span]:
        return self._source.find_unsupported_spans(text)

    def normalize_punctuation(self, text: str) -> str:
        return self._source.replace_unsupported_punctuation(text)

    def normalize_case(self, text: str) -> str:
        return self._source.normalize_case(text)

    def find_folded_ranges(self, text: str) -> list[Range]:
        return self._source.find_folded_ranges(text)

    def find_respellings(self, text: str) -> list[tuple[int, int, str]]:
        return self._source.find_respellings(text)

    def find_uppercase_ranges(self, text: str) -> list[Range]:
        return self._source.find_uppercase_ranges(text)

    def is_word_boundary(self, left: str, right: str) -> bool:
        return super().is_word_boundary(left, right) or self._source.is_word_boundary(left, right)

    def is_capitalized(self, target: str) -> bool:
        word = target.partition(" ")[0]
        capitalized, lowercase = map(self._target.get_rarity, (word, lowercase_initial(word)))
        if capitalized[0] and lowercase[0]:  # Both have unknown tokens.
            return super().is_capitalized(target)
        if not super().is_capitalized(target):
            return capitalized[:2] < lowercase[:2]
        # Most German terms are nouns. The exceptions are infinitives and frequent lowercase words.
        is_lowercase_possible = word.endswith("n") or lowercase[:2] == (False, 1)
        return not is_lowercase_possible or capitalized < lowercase
