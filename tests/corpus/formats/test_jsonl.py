import pytest

from antiphon.errors import AntiphonError


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.jsonl", '{"en": "Yes", "DE": "Ja", "id": 1}\n\n{"en": "No", "DE": null}\n'),
        ("c.json", '{"translation": {"en": "Yes", "de": "Ja"}}\n{"translation": {}}\n'),
        ("c.txt", '{"target": "Yes", "source": "Ja"}'),
        ("c.jsonl", '{"about": "this file"}\n{"row": {"de": "Ja", "en": "Yes"}}'),
        ("c.jsonl", '["Ja", "Yes"]'),
        ("c.jsonl", '[\n{"de": "Ja",\n"en": "Yes"}\n]'),
        ("c.json", '{\n"talk": [{"en_speaker": "A", "en_sentence": "Yes", "de_sentence": "Ja"}]}'),
        ("c.jsonl#a.text,b", '{"b": "Yes", "a": {"text": "Ja"}}'),
    ],
)
def test_layouts(read, name, text):
    assert read(name, text) == [("Ja", "Yes")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"de": "Nein", "en": ', "invalid JSON"),
        ('{"de": ["Nein"], "en": "No"}', "a string was expected"),
        ('{"de": "\\ud83d", "en": "No"}', "unpaired surrogate"),
        ("7", "not a record"),
    ],
)
def test_malformed_record_error_has_line_number(read, line, message):
    with pytest.raises(AntiphonError, match=rf"c\.jsonl, line 2: .*{message}"):
        read("c.jsonl", f'{{"de": "Ja", "en": "Yes"}}\n{line}\n')


def test_error_lists_unmatched_keys(read):
    with pytest.raises(AntiphonError, match=r"1 'q', 2 'a'.*#1,2"):
        read("c.jsonl", '{"q": "Ja", "a": "Yes"}')


def test_nan_is_treated_as_missing(read):
    text = '{"de": NaN, "en": "No"}\n{"de": "Ja", "en": "Yes"}\n'
    assert read("c.jsonl", text) == [("Ja", "Yes")]


def test_numeric_id_key_is_not_indonesian(read):
    with pytest.raises(AntiphonError, match="cannot determine which columns"):
        read("c.jsonl", '{"id": 1, "en": "Hi", "ind": "Halo"}', ("en", "id"))
