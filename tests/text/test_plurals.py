import pytest

from antiphon.text.plurals import get_default_plural_rule, parse_plural_forms


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("de-AT", (2, 0, 1, False)),
        ("ja", (1, 0, 0, True)),
        ("ru", (3, 0, 1, True)),
        ("ar", (6, 1, 3, False)),
        ("tgt", (2, 0, 1, False)),
    ],
)
def test_singular_and_plural_indices(language, expected):
    assert parse_plural_forms(get_default_plural_rule(language)) == expected


@pytest.mark.parametrize(
    "rule", ["", "nplurals=INTEGER; plural=EXPRESSION;", "nplurals=2; plural=1/0"]
)
def test_invalid_rule_returns_none(rule):
    assert parse_plural_forms(rule) is None
