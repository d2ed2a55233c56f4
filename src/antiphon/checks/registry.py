"""The registry of checks, keyed by warning code."""

from collections.abc import Iterable
from itertools import islice

from antiphon.checks.base import Check, CheckInput
from antiphon.checks.incomplete import check_completeness
from antiphon.checks.length import check_length_limit
from antiphon.checks.messages import select_other_branches
from antiphon.checks.number import check_numbers
from antiphon.checks.placeholder import check_placeholders
from antiphon.checks.repetition import check_repetition
from antiphon.checks.term import check_terms
from antiphon.checks.unit import check_units
from antiphon.checks.untranslated import check_untranslated_text
from antiphon.text.warnings import TranslationWarning

CHECKS: dict[str, Check] = {
    "number": check_numbers,
    "unit": check_units,
    "untranslated": check_untranslated_text,
    "incomplete": check_completeness,
    "repetition": check_repetition,
    "placeholder": check_placeholders,
    "term": check_terms,
    "length": check_length_limit,
}
_MAX_WARNINGS_PER_CHECK = 10


def run_checks(pair: CheckInput, codes: Iterable[str] = CHECKS) -> tuple[TranslationWarning, ...]:
    """Return the distinct warnings of the checks named `codes`."""
    pair, syntax_errors = select_other_branches(pair)
    warnings = (
        TranslationWarning(code, message)
        for code in codes
        for message in islice(
            syntax_errors if syntax_errors and code == "placeholder" else CHECKS[code](pair),
            _MAX_WARNINGS_PER_CHECK,
        )
    )
    return tuple(dict.fromkeys(warnings))
