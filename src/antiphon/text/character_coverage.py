"""Detecting and normalizing the characters that a tokenizer cannot represent."""

import re
import unicodedata
from functools import cached_property

from antiphon.text.languages import get_primary_subtag, get_scripts
from antiphon.text.spans import LETTER, Span, SpanKind, is_format_character
from antiphon.text.tokenizers.base import Tokenizer
from antiphon.text.tokenizers.pretrained import PretrainedTokenizer

ASCII_EQUIVALENTS = dict(zip("‐‑‒–—―‘’‚‛´`“”„‟", "------''''''\"\"\"\"", strict=True))
# No-break and thin spaces, which word processors put between words.
_SPACES = "\xa0\u2007\u2009\u202f"
ASCII_EQUIVALENTS |= dict.fromkeys(_SPACES, " ")

# The compatibility decompositions that change the meaning, as in `10³`, `1½` or `①`.
_MEANINGFUL_FORMS = ("<super>", "<sub>", "<fraction>", "<circle>", "<font>", "<square>")
_FORMAT_CHARACTERS = "\xad\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff"
_JOINERS = "\u200c\u200d"
# A format character, a ligature, or a width form with its half-width voicing mark.
_VARIANT = re.compile(f"[{_FORMAT_CHARACTERS}\u3000\ufb00-\ufb06]|[\uff01-\uffee][\uff9e\uff9f]?")
_TWO_CAPITALS = re.compile(r"[A-ZÀ-ÞΑ-ΩА-Я]{2}")
_WORD_GAP = re.compile(r"[\s\0,:;.!?'’-]{1,12}")
# A shorter uppercase word in a mixed-case line is an acronym unless it has uppercase neighbors.
_MIN_UPPERCASE_WORD_LENGTH = 4

# Words that are so often emphasized that a vocabulary may have their uppercase form as a token.
_EMPHASIZED_WORDS = {
    "de": "alle kein nicht nie nur und",
    "en": "all and any free must never new not now off only very",
    "es": "no nunca",
    "fr": "jamais pas",
}
# Token frequency cannot tell these from initials.
_SINGLE_LETTER_WORDS = {
    "en": "a",
    "es": "a e o u y",
    "fr": "a à y",
    "it": "a e è i o",
    "pl": "a i o u w z",
    "pt": "a à e é o",
    "ru": "а в и к о с у я",
}

_CONTROL_TOKEN = re.compile("<.+>")  # such as `<unk>` or `<0x0A>`
_SENTENCE_START = re.compile(r"(?:^|[.!?:])\W*$")
# A word, with the preceding punctuation in group 1 if it starts a sentence.
_WORD = re.compile(r"((?:^|[.!?](?=\W))\W{0,80}+)?([^\W\d_]+(?:['’][^\W\d_]+)?)")


class CharacterCoverage:
    """The characters that a model supports. They are classified lazily, to keep loading fast."""

    def __init__(self, tokenizer: Tokenizer, language: str) -> None:
        self._tokenizer, self._language = tokenizer, language
        self._supported: set[str] = set()

    def has_unknown_tokens(self, text: str) -> bool:
        """Return whether encoding `text` produces a suppressed id such as `<unk>`."""
        return self._tokenizer.has_unknown_tokens(text)

    def covers_character(self, character: str) -> bool:
        """Return whether a vocabulary token contains `character`, not counting byte fallback."""
        return self._characters.issuperset(unicodedata.normalize("NFKC", character))

    def find_unsupported_characters(self, text: str) -> set[str]:
        """Return the characters of `text` that the model would drop or corrupt."""
        if self._supported.issuperset(text):
            return set()
        unchecked = set(text) - self._supported
        unsupported = set(filter(self._is_unsupported, unchecked))
        self._supported.update(unchecked - unsupported)
        return unsupported

    def replace_unsupported_punctuation(self, text: str) -> str:
        """Replace unsupported dashes, quotes and spaces with their ASCII equivalents."""
        replacements = {
            ord(character): ASCII_EQUIVALENTS[character]
            for character in self.find_unsupported_characters(text) & ASCII_EQUIVALENTS.keys()
        }
        return text.translate(replacements)

    def find_unsupported_spans(self, text: str) -> list[Span]:
        """Return each run of unsupported characters, extended to the whole word for letters."""
        unsupported = self.find_unsupported_characters(text) - {"\0"}
        letters = "".join(
            character for character in unsupported if unicodedata.category(character)[0] in "LM"
        )
        symbols = re.escape("".join(unsupported - set(letters)))
        run = f"(?:{LETTER}|[{letters}])+"
        word = f"{run}(?:[{_FORMAT_CHARACTERS}]+{run})*"
        patterns = [word] * bool(letters) + [f"[{symbols}]+"] * bool(symbols)
        return [
            Span(*match.span(), SpanKind.FOREIGN)
            for match in (re.finditer("|".join(patterns), text) if unsupported else ())
            # An unsupported combining mark may be supported once composed with its base letter.
            if not unsupported.isdisjoint(match[0])
            and self.find_unsupported_characters(_normalize_nfc(match[0]))
            and not self._is_readable_in_lowercase(match)
        ]

    def find_folded_ranges(self, text: str) -> list[tuple[int, int]]:
        """Return each run of characters such as `³` that the tokenizer cannot preserve."""
        folded = "".join(filter(_is_meaningful_form, self.find_unsupported_characters(text)))
        matches = re.finditer(f"[{re.escape(folded)}]+", text) if folded else ()
        return [match.span() for match in matches]

    def find_respellings(self, text: str) -> list[tuple[int, int, str]]:
        """Return the edits that remove format characters and fold width forms and ligatures.

        Words outside the vocabulary are left as they are, because they are copied.
        """
        matches = list(_VARIANT.finditer(text))
        spans = self.find_unsupported_spans(text) if matches else []
        copied = {offset for start, end, _ in spans for offset in range(start, end)}
        return [
            (*match.span(), replacement)
            for match in matches
            if match.start() not in copied
            and (replacement := self._respell_variant(match)) != match[0]
        ]

    def find_uppercase_ranges(self, text: str) -> list[tuple[int, int]]:
        """Return the runs of uppercase words in `text` that are emphasis rather than acronyms."""
        if not _TWO_CAPITALS.search(text):
            return []
        emphasized_words = _EMPHASIZED_WORDS.get(get_primary_subtag(self._language), "").split()
        runs: list[list[re.Match[str]]] = []
        for word in re.finditer(r"(?<!\w)[^\W\d_]+(?!\w)", text):
            if is_uppercase(word[0]):
                if runs and _WORD_GAP.fullmatch(text, runs[-1][-1].end(), word.start()):
                    runs[-1].append(word)
                else:
                    runs.append([word])
        return [
            (run[0].start(), run[-1].end())
            for run in runs
            if any(word[0].lower() in emphasized_words for word in run)
            or (
                sum(len(word[0]) for word in run) >= _MIN_UPPERCASE_WORD_LENGTH
                and any(self._is_common_word(word[0]) for word in run)
            )
        ]

    def is_word_boundary(self, left: str, right: str) -> bool:
        """Return whether `left` and `right` take no more tokens as two words than as one."""
        return self.get_rarity(f"{left} {right}")[:2] <= self.get_rarity(left + right)[:2]

    def _is_readable_in_lowercase(self, word: re.Match[str]) -> bool:
        """Return whether the tokenizer lowercases the unknown capitals of `word`, unless a name.

        Inside a sentence, a word counts as a name unless it is a single token.
        """
        ids = self._tokenizer.encode(word[0])
        if (
            not isinstance(self._tokenizer, PretrainedTokenizer)
            or self._tokenizer.unknown_id in ids
        ):
            return False
        context = word.string[max(0, word.start() - 80) : word.start()]
        return len(ids) == 1 or bool(_SENTENCE_START.search(context))

    def normalize_case(self, text: str) -> str:
        """Convert each word of uppercase `text` to its most frequent casing, keeping offsets."""

        single_letter_words = _SINGLE_LETTER_WORDS.get(
            get_primary_subtag(self._language), ""
        ).split()

        def recase_word(match: re.Match[str]) -> str:
            prefix, word = match[1] or "", match[2]
            lower = word.replace("İ", "i").lower()
            forms = [lower, lower.capitalize(), word]
            is_word = lower in single_letter_words and text.startswith(" ", match.end())
            if is_word and match[1] is None:
                return lower
            if match[1] is not None and self.covers_character(word[0]):
                del forms[0]
            return prefix + min(
                (form for form in forms if len(form) == len(word)), key=self.get_rarity
            )

        return _WORD.sub(recase_word, text)

    def get_rarity(self, word: str) -> tuple[bool, int, int]:
        """Return a sort key that is lower for a word that was more frequent in training."""
        ids, ranks = self._tokenizer.encode(word), self._tokenizer.frequency_ranks
        return self.has_unknown_tokens(word), len(ids), sum(ranks[index] for index in ids)

    def _is_common_word(self, word: str) -> bool:
        """Return whether the uppercase `word` is a frequent word only in lower case."""
        lowercase, uppercase = self.get_rarity(word.lower())[:2], self.get_rarity(word)[:2]
        is_token = lowercase == (False, 1) and len(word) > 2
        return is_token and lowercase < uppercase

    def _respell_variant(self, match: re.Match[str]) -> str:
        variant = match[0]
        if is_format_character(variant):
            # Joiners are spelling in Arabic and Indic scripts, and ZWSP separates words in Khmer.
            before = match.string[match.start() - 1 : match.start()]
            is_spelling = "\u0600" <= before < "\u1900" and variant in f"{_JOINERS}\u200b"
            return variant if is_spelling else ""
        folded = unicodedata.normalize("NFKC", variant)
        is_native = not variant.isalnum() and variant in self._characters
        is_foldable = folded == " " or self._characters.issuperset(folded)
        return folded if is_foldable and not is_native else variant

    @cached_property
    def _characters(self) -> set[str]:
        return set(
            "".join(
                token
                for token in self._tokenizer.get_tokens()
                if not _CONTROL_TOKEN.fullmatch(token)
            )
        )

    def _is_unsupported(self, character: str) -> bool:
        if _is_meaningful_form(character):
            decoded = self._tokenizer.decode(self._tokenizer.encode(character))
            return character not in self._characters or character not in decoded
        if isinstance(self._tokenizer, PretrainedTokenizer):
            return not character.isspace() and self.has_unknown_tokens(character)
        if character in _SPACES:
            return character not in self._characters
        # Our own tokenizers have byte fallback, so rare characters of the language's script are
        # allowed.
        category = unicodedata.category(character)[0]
        if (
            category not in "LPS"
            or (character.isascii() and category != "S")
            or self.covers_character(character)
        ):
            return False
        import regex

        language_scripts = get_scripts(self._language)
        scripts = "".join(rf"\p{{scx={script}}}" for script in (*language_scripts, "Common"))
        return category == "S" or bool(
            language_scripts and not regex.match(f"[{scripts}]", character)
        )


def is_uppercase(text: str) -> bool:
    """Return whether all letters in `text` are uppercase."""
    text = text.replace("ß", "")  # It is often left unchanged in uppercase text.
    return text.isupper() and all(map(str.isupper, filter(str.isalpha, text)))


def _is_meaningful_form(character: str) -> bool:
    """Return whether NFKC changes what `character` means, and not only how it looks."""
    decomposition = unicodedata.decomposition(character)
    is_symbol = (
        unicodedata.category(character) in ("No", "Nl", "So", "Sm", "Sc") or character == "″"
    )
    return decomposition.startswith(_MEANINGFUL_FORMS) or (
        is_symbol and decomposition.startswith("<compat>")
    )


def _normalize_nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)
