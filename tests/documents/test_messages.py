"""ICU messages and plural forms, in documents and in plain lines."""

import re

import polib
import pytest
from documents.translators import create_scripted_translator, list_model_inputs, translate_document

from antiphon.documents import Document, DocumentContext, get_format, translate_sentences
from antiphon.reranking.candidates import Candidate
from antiphon.system.messages import translate_with_messages
from antiphon.text.warnings import TranslationWarning

FILES = "You deleted {n, plural, one {# file} other {# files}} today."


def translate_to_russian(sentences):
    """Inflect `file` for the preceding number, by the rules of Russian grammar."""

    def inflect_noun(match):
        value = int(match[1]) if match[1].isdecimal() else 2
        is_teen = 11 <= value % 100 <= 14
        ending = "ов" if is_teen or not 1 <= value % 10 <= 4 else "а" * (value % 10 > 1)
        return f"{match[1].replace('.', ',')} файл{ending}"

    return [re.sub(r"([\d.]+) files?", inflect_noun, sentence) for sentence in sentences]


def translate_segments(text, format, translate, language):
    document = Document(text.encode(), get_format(format), DocumentContext("x", ("en", language)))
    return document.merge(translate_sentences([document], translate)).translations


def translate_in_document(message, translate, language):
    (translation,) = translate_segments(message, "text", translate, language)
    return translation.text, [warning.code for warning in translation.warnings]


def translate_in_line(message, translate, language):
    def translate_lines(lines):
        return [[Candidate(text)] for text in translate(lines)]

    _, (candidate,) = translate_with_messages(["Hi", message], ("en", language), translate_lines)
    return candidate.text, [warning.code for warning in candidate.warnings]


@pytest.fixture(params=[translate_in_document, translate_in_line])
def translate_message(request):
    return request.param


def replace_words(**replacements):
    pattern = re.compile("|".join(replacements))
    return lambda sentences: [pattern.sub(lambda m: replacements[m[0]], item) for item in sentences]


def test_each_target_category_is_a_whole_sentence(translate_message):
    branches = {"one": "файл", "few": "файла", "many": "файлов", "other": "файла"}
    expected = " ".join(f"{key} {{You deleted # {noun} today.}}" for key, noun in branches.items())
    assert translate_message(FILES, translate_to_russian, "ru") == (
        f"{{n, plural, {expected}}}",
        [],
    )


@pytest.mark.parametrize(
    ("message", "language", "expected"),
    [
        (FILES, "ja", "{n, plural, other {You deleted # Xs today.}}"),
        (
            "{n, plural, =0 {No file} one {One file} other {# files}}",
            "fr",
            "{n, plural, =0 {No X} one {# X} many {# Xs} other {# Xs}}",
        ),
        (
            "{n, plural, =1 {A file} other {{n} files}}",
            "de",
            "{n, plural, =1 {A X} other {{n} Xs}}",
        ),
        (
            "{n, plural, one {# file} other {# files}} of {g, select, f {hers} other {theirs}}",
            "de",
            "{g, select, f {{n, plural, one {# X of hers} other {# Xs of hers}}} "
            "other {{n, plural, one {# X of theirs} other {# Xs of theirs}}}}",
        ),
        (
            "{a, plural, other {# files in {b, plural, one {# box} other {# boxes}}}}",
            "ja",
            "{a, plural, other {{b, plural, other {{a, number} Xs in # boxes}}}}",
        ),
        (
            "{n, plural, offset:1 =1 {This file} other {This and # {g, select, other {files}}}}",
            "ja",
            "{g, select, other {{n, plural, offset:1 =1 {This X} other {This and # Xs}}}}",
        ),
        (
            "The {n, selectordinal, one {#st} two {#nd} few {#rd} other {#th}} file",
            "de",
            "{n, selectordinal, other {The #rd X}}",
        ),
        (
            "No. #1 '{a}' {n, plural, other {isn't # files}}",
            "ja",
            "{n, plural, other {No. '#'1 '{a}' isn't # Xs}}",
        ),
    ],
)
def test_message_structure(translate_message, message, language, expected):
    assert translate_message(message, replace_words(file="X"), language) == (expected, [])


def test_model_output_is_quoted(translate_message):
    message = "{n, plural, other {# by {name} end}}"
    result = translate_message(message, replace_words(**{"by ": "d'", "end": "} a'"}), "ja")
    assert result[0] == "{n, plural, other {# d''{name} '}' a''}}"


def test_unchanged_message_keeps_its_spelling(translate_message):
    assert translate_message(FILES, list, "de") == (FILES, [])


@pytest.mark.parametrize("translate", [replace_words(file="X"), replace_words(**{"23": "three"})])
def test_forms_that_the_model_does_not_distinguish_are_flagged(translate_message, translate):
    text, codes = translate_message(FILES, translate, "ru")
    assert (text.count("#"), codes) == (4, ["plural"])


@pytest.mark.parametrize(
    "message",
    [
        "{n, plural, one {# file} other {# files}",
        "{n, plural, several {# files}}",
        "".join(f"{{a{index}, select, x {{file}} other {{box}}}}" for index in range(12)),
        "{a, select, other {" * 50 + "file" + "}}" * 50,
    ],
)
def test_malformed_or_oversized_message_is_flagged(translate_message, message):
    assert translate_message(message, list, "de") == (message, ["untranslated"])


def test_multiline_message_in_po():
    text = 'msgid "{n, plural,\\n  one {# file}\\n  other {# files}\\n}\\n"\nmsgstr ""\n'
    (entry,) = polib.pofile(translate_document(text, "po", replace_words(file="X")))
    assert entry.msgstr == "{n, plural, one {# X} other {# Xs}}\n"


def test_angular_message_in_xliff():
    code = '<x id="INTERPOLATION" equiv-text="{{ n }}"/>'
    source = f"{{VAR_PLURAL, plural, =0 {{none}}\nother {{{code} files}}}}"
    text = f'<xliff><file><trans-unit id="a"><source>{source}</source></trans-unit></file></xliff>'
    result = translate_document(text, "xliff", translate_to_russian, ("en", "ru"))
    assert f"=0 {{none}} one {{{code} файл}} few {{{code} файла}} many {{{code} файлов}}" in result


def create_plural_entry(singular, plural):
    return f'#, c-format\nmsgid "{singular}"\nmsgid_plural "{plural}"\nmsgstr[0] ""\nmsgstr[1] ""\n'


@pytest.mark.parametrize("singular", ["%d file", "One file", "A file"])
def test_po_forms_are_translated_with_sample_numbers(singular):
    text = create_plural_entry(singular, "%d files")
    (entry,) = polib.pofile(translate_document(text, "po", translate_to_russian, ("en", "ru")))
    assert list(entry.msgstr_plural.values()) == ["%d файл", "%d файла", "%d файлов"]
    assert not entry.fuzzy


def test_french_singular_form_shows_the_number():
    text = create_plural_entry("One file", "%d files")
    assert list_model_inputs(text, "po", ("en", "fr")) == ["1 file", "23 files"]
    assert list_model_inputs(text, "po", ("en", "de")) == ["One file", "23 files"]


def test_sample_differs_from_other_numbers_and_placeholders():
    text = create_plural_entry("%s has %d file of 23", "%s has %d files of 23")
    assert list_model_inputs(text, "po", ("en", "ja")) == ["%1$s has 24 files of 23"]


def test_po_entry_with_equal_forms_is_fuzzy():
    text = create_plural_entry("%d file", "%d files")
    assert polib.pofile(translate_document(text, "po", languages=("en", "ru")))[0].fuzzy


def test_po_entry_with_a_model_warning_is_fuzzy():
    flagged = Candidate("b", warnings=(TranslationWarning("number", "a number changed"),))
    text = 'msgid "One"\nmsgstr ""\nmsgid "Two"\nmsgstr ""\n'
    result = translate_document(text, "po", create_scripted_translator("a", flagged))
    assert [entry.fuzzy for entry in polib.pofile(result)] == [False, True]


@pytest.mark.parametrize(
    ("flag", "message", "model_input", "output", "expected"),
    [
        ("c", "%s owns %s", "%1$s owns %2$s", "%2$s gehört %1$s", "%2$s gehört %1$s"),
        ("c", "%s has %5d%%", "%1$s has %2$5d%%", "%1$s hat %2$5d%%", "%s hat %5d%%"),
        ("python-brace", "{} owns {!r}", "{0} owns {1!r}", "{1!r} ist {0}", "{1!r} ist {0}"),
        ("python", "%s owns %s", "%s owns %s", "%s hat %s", "%s hat %s"),
    ],
)
def test_directives_are_numbered_where_allowed(flag, message, model_input, output, expected):
    text = f'#, {flag}-format\nmsgid "{message}"\nmsgstr ""\n'
    assert list_model_inputs(text, "po") == [model_input]
    result = translate_document(text, "po", create_scripted_translator(output))
    assert polib.pofile(result)[0].msgstr == expected


@pytest.mark.parametrize(("limit", "codes"), [(30, []), (20, ["length"])])
def test_length_limit_applies_to_the_longest_branch(limit, codes):
    text = f'#, max-length:{limit}\nmsgid "{FILES}"\nmsgstr ""\n'
    (translation,) = translate_segments(text, "po", replace_words(file="X"), "de")
    assert [warning.code for warning in translation.warnings] == codes


def test_choice_is_translated_as_whole_sentences(translate_message):
    message = "There {0,choice,0#are no files|1#is one file|1<are {0,number} files} on {1}."
    expected = (
        "{0,choice,0#There are no Xs d’{1}.|1#There is one X d’{1}.|"
        "1<There are {0,number} Xs d’{1}.}"
    )
    assert translate_message(message, replace_words(file="X", **{" on ": " d'"}), "fr") == (
        expected,
        [],
    )
