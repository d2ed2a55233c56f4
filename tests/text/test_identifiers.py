import pytest

from antiphon.text.identifiers import find_identifier_spans
from antiphon.text.spans import preserves_spans


@pytest.mark.parametrize(
    "text",
    [
        "It costs $5, or $1 million, or $1.50.",
        "He said [he] was ill [sic] and left.",
        "[laughs] I know. [music]",
        "McDonald, M.D., bought 5 mm of an iPhone at 12:30.",
        "We are #1 in C# and A+ grades.",
    ],
)
def test_prose_has_no_identifiers(text):
    assert find_identifier_spans(text) == []


def test_translation_may_change_identifiers_and_spelling_entities():
    assert preserves_spans("Don&#39;t press Ctrl+S, govern&shy;ment", "Nicht Strg+S, Regierung")
