"""State common to all corpus readers: the file, its languages and the skipped records."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from antiphon.errors import AntiphonError
from antiphon.files import get_display_name
from antiphon.text.languages import Languages, find_best_labels, score_language_match


@dataclass
class ReaderContext:
    """The state of one pass over one file."""

    path: Path
    languages: Languages
    encoding: str = "utf-8"
    columns: tuple[str, str] | None = None  # The labels or numbers after `#` in the corpus name.
    _skip_counts: Counter[str] = field(default_factory=Counter)
    _first_skipped_lines: dict[str, int] = field(default_factory=dict)
    _matched_labels: dict[int, set[str]] = field(default_factory=dict)  # By side.

    @property
    def name(self) -> str:
        return get_display_name(self.path)

    def create_error(self, line_number: int, message: str) -> AntiphonError:
        """Return an error whose `message` is prefixed with the file name and `line_number`."""
        return AntiphonError(f"{self.name}, line {line_number}: {message}")

    def record_skip(self, line_number: int, reason: str) -> None:
        """Count a well-formed record that contains no pair. `reason` is a plural noun phrase."""
        self._skip_counts[reason] += 1
        self._first_skipped_lines.setdefault(reason, line_number)

    def describe_skips(self) -> str:
        """Summarize the skipped records by reason. Return "" if there are none."""
        return "; ".join(
            f"{reason}: {skip_count:,}, from line {self._first_skipped_lines[reason]}"
            for reason, skip_count in self._skip_counts.items()
        )

    def find_language_label(self, side: int, labels: list[str]) -> str | None:
        """Return which of a record's language `labels` matches `side` (0: source, 1: target)."""
        language = self.languages[side]
        matches = find_best_labels(language, labels, self.languages[1 - side])
        if matches and matches[0] not in (previous := self._matched_labels.setdefault(side, set())):
            # Records of one side may differ in region but not in script, as zh-CN and zh-TW do.
            matches += sorted(
                label for label in previous if not score_language_match(label, matches[0])
            )
            previous.add(matches[0])
        if len({label.lower().replace("_", "-") for label in matches}) > 1:
            raise AntiphonError(
                f"{self.name} has both {' and '.join(matches)}; specify one instead of {language}."
            )
        return matches[0] if matches else None

    def is_reversed(self, line_number: int, source: str | None, target: str | None) -> bool:
        """Return whether the declared `source` and `target` languages are `languages` reversed.

        An undeclared language (None) matches any. Raise if neither direction matches. If the
        source of `languages` is empty, only the target is checked.
        """
        if not self.languages[0]:
            if target and not score_language_match(self.languages[1], target):
                message = f"the file translates into {target}, not {self.languages[1]}. Check --to."
                raise self.create_error(line_number, message)
            return False
        for is_reversed, codes in ((False, (source, target)), (True, (target, source))):
            if all(
                not code or self.find_language_label(side, [code])
                for side, code in enumerate(codes)
            ):
                return is_reversed
        raise self.create_error(
            line_number,
            f"the file translates {source or 'an undeclared language'} into "
            f"{target or 'an undeclared language'}, which does not match "
            f"{' and '.join(self.languages)}. Check --from and --to.",
        )
