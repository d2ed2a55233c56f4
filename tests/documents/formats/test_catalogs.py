"""String catalogs, checked with an independent reader for each format."""

import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest
from documents import catalog_samples as samples
from documents.catalog_readers import READERS, create_fluent_bundle
from documents.translators import (
    MARKUP_SYMBOLS,
    RecordingTranslator,
    list_model_inputs,
    translate_document,
    translate_to_uppercase,
)
from lxml import etree

from antiphon.documents import Document, DocumentContext, get_format, translate_sentences
from antiphon.documents.directories import translate_directory
from antiphon.documents.formats.base import TargetFile
from antiphon.documents.translating import translate_file
from antiphon.errors import AntiphonError
from antiphon.reranking.candidates import Candidate
from antiphon.text.translation_memory import TranslationMemory

ALL_SAMPLES = [(name, text) for name, texts in samples.SAMPLES.items() for text in texts]
SAMPLE_IDS = [name for name, _ in ALL_SAMPLES]
MONOLINGUAL = [(name, text) for name, text in ALL_SAMPLES if get_format(name).updates_target]


def merge_catalog(text, name, target=None, translate=translate_to_uppercase, language="de"):
    target_file = None if target is None else TargetFile("target", target.encode())
    context = DocumentContext("source", ("en", language), target_file=target_file)
    data = text if isinstance(text, bytes) else text.encode()
    document = Document(data, get_format(name), context)
    return document.merge(translate_sentences([document], translate))


def fill_catalog(*arguments, **options):
    return merge_catalog(*arguments, **options).data.decode()


def assert_reader_agrees(name, result, language, encoding="utf-8-sig"):
    """Check that the independent reader finds each translation that has no markup."""
    if name == "android" and not shutil.which("aapt2"):
        etree.fromstring(result.data)
        pytest.skip("aapt2 is not installed")
    actual = READERS[name](result.data.decode(encoding), language)
    expected = {
        item.segment.id: item.text
        for item in result.translations
        if item.target
        and not re.search(r"[<{]", item.segment.text)
        and not re.search(r"#\d+$", item.segment.id)  # A repeated key.
    }
    if name in ("android", "fluent"):  # The readers return no plural forms or array items.
        expected = {key: text for key, text in expected.items() if key in actual}
    if name == "csv":
        expected = {key: re.sub(r"^(?=\s*[-=+@])", "'", text) for key, text in expected.items()}
    assert {key: actual.get(key) for key in expected} == expected
    return len(expected)


@pytest.mark.parametrize(("name", "text"), ALL_SAMPLES, ids=SAMPLE_IDS)
def test_identity_translation_reproduces_the_file(name, text):
    for variant in (text, "\ufeff" + text.replace("\n", "\r\n")):
        assert translate_document(variant, name, list, ("en", "en")) == variant


@pytest.mark.parametrize("name", samples.SAMPLES)
def test_independent_reader_finds_translations_with_special_characters(name):
    symbols = [*MARKUP_SYMBOLS, "@", "?", ":", ": ", " #", "=", ";", ",", "*/", "ü", "😀", "\\u12"]
    for seed in range(4 if name == "android" else 25):
        rng = random.Random(seed)

        def add_symbols(sentences, rng=rng):
            return [
                "".join(rng.sample(symbols, 2)) + f" {sentence} " + rng.choice(symbols)
                for sentence in sentences
            ]

        result = merge_catalog(samples.SAMPLES[name][0], name, None, add_symbols, "ru")
        assert assert_reader_agrees(name, result, "ru") or not all(
            item.target for item in result.translations
        )


@pytest.mark.parametrize(("name", "text"), MONOLINGUAL, ids=[name for name, _ in MONOLINGUAL])
def test_complete_target_is_unchanged_and_needs_no_model(name, text):
    target, recorder = fill_catalog(text, name, language="ru"), RecordingTranslator()
    assert fill_catalog(text, name, target, recorder, "ru") == target
    assert recorder.calls == []


@pytest.mark.parametrize(
    ("name", "source", "target", "expected"),
    [
        (
            "json",
            '{\n  "a": "one",\n  "b": {\n    "c": "two"\n  },\n  "d": "three",\n  "e": "four"\n}',
            '{\r\n\t"d": "drei",\r\n\t"old": "alt",\r\n\t"e": ""\r\n}',
            '{\r\n\t"a": "ONE",\r\n\t"b": {\r\n\t  "c": "TWO"\r\n\t},\r\n\t"d": "drei",\r\n'
            '\t"old": "alt",\r\n\t"e": "FOUR"\r\n}',
        ),
        ("json", '{"a": "one", "l": ["x y"]}', '{"l": [""]}', '{"a": "ONE", "l": [""]}'),
        ("json", '{"a": "one"}', "{}\n", '{"a": "ONE"}\n'),
        ("json", '{"a": {"b": "one"}}', '{"a": "Text"}', '{"a": "Text"}'),
        (
            "yaml",
            "en:\n  a: first\n  # About b\n  b:\n    c: second\n  d: third\n  e: fourth\n",
            '# Mine\nde:\n    a: eins # Checked\n    d:\n    e: ""\n',
            "# Mine\nde:\n    a: eins # Checked\n    # About b\n    b:\n      c: SECOND\n"
            '    d: THIRD\n    e: ""\n',
        ),
        ("yaml", "en:\n  a: first\n", "# Mine\nde: {}\n", "# Mine\nde:\n  a: FIRST\n"),
        (
            "yaml",
            "a:\n  b: first\n  # c: second\nd:\n  e: third\n",
            "a:\n  b: eins\n",
            "a:\n  b: eins\nd:\n  e: THIRD\n",
        ),
        ("yaml", "en:\n  a: first\n", "# Mine", "# Mine\nde:\n  a: FIRST\n"),
        (
            "yaml",
            "x:\n  a: first\nz:\n  a: first\n  b: second\n",
            "x: &x\n  a: eins\nz:\n  <<: *x\n",
            "x: &x\n  a: eins\nz:\n  b: SECOND\n  <<: *x\n",
        ),
        (
            "android",
            '<resources xmlns:x="urn:x">\n  <string name="n" translatable="false">N</string>\n'
            '  <string name="a">one</string>\n  <string name="b">to <x:g>%s</x:g></string>\n'
            "</resources>",
            '<resources>\n    <string name="a">eins</string> <!-- ok -->\n</resources>',
            '<resources xmlns:x="urn:x">\n    <string name="a">eins</string> <!-- ok -->\n'
            '    <string name="b">TO <x:g>%s</x:g></string>\n</resources>',
        ),
        (
            "strings",
            '/* A */\n"a" = "one";\n\n/* B */\n"b" = "two";\n',
            '"a" = "";',
            '"a" = "";\n\n/* B */\n"b" = "TWO";',
        ),
        ("properties", "a=one\nb=café\n", "a=f\\u00fcr\n", "a=f\\u00fcr\nb=CAF\\u00c9\n"),
        ("properties", "a=one\nb=café\n", "a=für\n", "a=für\nb=CAFÉ\n"),
        (
            "fluent",
            "-t = Name\na = one\n    .title = two\nb = three\n",
            "a = eins\n",
            "-t = Name\na = eins\n    .title = TWO\nb = THREE\n",
        ),
    ],
)
def test_only_missing_keys_are_added(name, source, target, expected):
    assert fill_catalog(source, name, target) == expected


def assert_two_runs_equal_one(name, data, seed):
    """Omit random translations, fill them in a second run, and compare with a complete run."""
    rng = random.Random(seed)
    document = Document(data, get_format(name), DocumentContext("source", ("en", "ru")))
    candidates = translate_sentences([document], translate_to_uppercase)
    # An added placeholder makes a translation invalid. Array items cannot be omitted.
    array_texts = " ".join(item.text for item in document.segments if re.search(r"\.\d", item.id))
    invalid = {
        text: Candidate(f"{candidate.text} {{extra}}")
        for text, candidate in candidates.items()
        if rng.random() < 0.3 and text not in array_texts
    }
    partial = document.merge(translate_sentences([document], list, candidates | invalid)).data
    source, target = (partial, None) if get_format(name).is_bilingual else (data, partial.decode())
    actual = fill_catalog(source, name, target, language="ru")
    expected = document.merge(candidates).data.decode()
    assert READERS[name](actual, "ru") == READERS[name](expected, "ru")


@pytest.mark.parametrize("name", ["json", "strings", "xcstrings", "properties", "fluent"])
def test_second_run_completes_a_partial_target(name):
    for seed in range(8):
        assert_two_runs_equal_one(name, samples.SAMPLES[name][0].encode(), seed)


def test_filling_never_changes_a_translation():
    with pytest.raises(AntiphonError, match="would change 'a'"):
        fill_catalog("a=one\nb=two\n", "properties", "a=eins\\")


@pytest.mark.parametrize(
    ("language", "categories"),
    [("ja", "other"), ("de", "one other"), ("ru", "one few many other")],
)
def test_plurals_have_the_categories_of_the_target_language(language, categories):
    expected = categories.split()

    def read_keys(name, prefix):
        text = fill_catalog(samples.SAMPLES[name][0], name, language=language)
        keys = READERS[name](text, language)
        return [key.removeprefix(prefix) for key in keys if key.startswith(prefix)]

    assert read_keys("json", "item_") == expected
    assert read_keys("yaml", "page.messages.") == ["zero", *expected]
    assert read_keys("xcstrings", "%lld files.") == expected
    root = etree.fromstring(merge_catalog(samples.ANDROID, "android", language=language).data)
    assert root.xpath("plurals/item/@quantity") == expected
    fluent = fill_catalog(samples.FLUENT, "fluent", language=language)
    assert re.findall(r"\[(\w+)\]", fluent) == ["0", *expected, *expected]


def test_missing_plural_forms_are_added():
    target = '{"item_one": "{{count}} письмо", "item_other": "{{count}} письма"}'
    data = json.loads(fill_catalog(samples.JSON, "json", target, language="ru"))
    assert [data[f"item_{category}"] for category in ("one", "few", "other")] == [
        "{{count}} письмо",
        "YOU HAVE {{count}} MESSAGES",
        "{{count}} письма",
    ]


def test_names_and_patterns_are_copied():
    text = "a=time_format\nb=yyyy-MM-dd\n# Do not translate.\nc=dark\n"
    assert fill_catalog(text, "properties") == text


def test_keys_that_resemble_plurals_are_kept():
    text = '{"step_one": "a b", "step_two": "c d", "step_other": "e f", "kind": {"other": "g h"}}'
    assert fill_catalog(text, "json", translate=list, language="ru") == text


def test_fluent_variants_are_translated_as_whole_sentences():
    inputs = list_model_inputs(samples.FLUENT, "fluent")
    assert "You deleted one file today." in inputs
    assert "S" not in inputs and "Notes" not in inputs
    bundle, _ = create_fluent_bundle(fill_catalog(samples.FLUENT, "fluent", language="ru"), "ru")
    pattern = bundle.get_message("deleted").value
    assert bundle.format_pattern(pattern, {"n": 21}) == ("YOU DELETED 21 FILE TODAY.", [])
    assert bundle.format_pattern(pattern, {"n": 5}) == ("YOU DELETED 5 FILES TODAY.", [])


def test_fluent_nested_selectors_are_expanded():
    select = "{{ ${0} ->\n [one] one {1}\n *[other] {{ ${0} }} {1}s\n }}"
    text = f"a =\n  .title = Has {select.format('f', 'file')} and {select.format('t', 'tab')}.\n"
    assert fill_catalog(text, "fluent", translate=list, language="en") == text
    bundle, _ = create_fluent_bundle(fill_catalog(text, "fluent", language="pl"), "pl")
    pattern = bundle.get_message("a").attributes["title"]
    assert bundle.format_pattern(pattern, {"f": 3, "t": 1}) == ("HAS 3 FILES AND ONE TAB.", [])


def test_json_metadata_is_kept():
    expected = json.loads(samples.ARB) | {"@@locale": "pt_BR"}
    actual = json.loads(fill_catalog(samples.ARB, "json", language="pt-BR"))
    assert "# FILES" in actual["files"]
    assert actual | {"files": expected["files"]} == expected
    assert fill_catalog(samples.EXTENSION, "json") == samples.EXTENSION.replace(
        "Hello $USER$, open tab", "HELLO $USER$, OPEN TAB"
    )


def test_yaml_keeps_comments_styles_and_constants():
    head = fill_catalog(samples.YAML, "yaml", language="no").partition("    messages:")[0]
    assert head == (
        '# Café menu\n"no":\n  base: &base\n    title: YOUR ACCOUNT  # In the header\n'
        "    single: 'IT''S DONE'\n  page:\n    <<: *base\n"
        '    welcome: "WELCOME BACK, %{name}!"\n    size: 3\n    order: [1, SOME TEXT]\n'
        "    unit: :day\n"
        "    literal: |\n      FIRST LINE.\n      SECOND LINE.\n"
        "    folded: >-\n      ONE LONG PARAGRAPH.\n"
    )


def test_android_keeps_markup_references_and_untranslatable_strings():
    lines = [line.strip() for line in fill_catalog(samples.ANDROID, "android").splitlines()]
    assert lines[2:9] == [
        '<string name="app_name" translatable="false">Notes</string>',
        "<!-- A button -->",
        '<string name="save">DON\\\'T SAVE THE FILE</string>',
        '<string name="alias">@string/save</string>',
        '<string name="quoted">IT\\\'S HERE</string>',
        '<string name="styled">OPEN <b>THIS</b> IN <xliff:g id="app">Maps</xliff:g> &amp; GO'
        "</string>",
        '<string name="html"><![CDATA[READ <i>MORE</i>]]></string>',
    ]


def test_message_format_apostrophes_are_doubled_only_in_the_file():
    assert "The password for {0} isn't right." in list_model_inputs(
        samples.PROPERTIES, "properties"
    )
    output = fill_catalog(samples.PROPERTIES, "properties")
    assert "login.error=THE PASSWORD FOR {0} ISN''T RIGHT.\n" in output


def test_utf16_strings_file_stays_utf16():
    data = merge_catalog(samples.STRINGS.encode("utf-16"), "strings").data
    assert data.decode("utf-16") == fill_catalog(samples.STRINGS, "strings")


def test_latin1_properties_file_stays_latin1(tmp_path):
    (source := tmp_path / "en.properties").write_text("a=for\nb=price\n")
    (output := tmp_path / "de.properties").write_bytes(b"a=f\xfcr\n")
    translate_file(source, output, lambda _: ["für €"], ("en", "de"), encoding="iso-8859-1")
    assert output.read_bytes() == b"a=f\xfcr\nb=f\xfcr \\u20ac\n"


def test_xcstrings_substitution_gets_the_target_plural_forms():
    substitution = {"argNum": 1, "formatSpecifier": "lld"}
    source = samples.create_unit("Found %#@files@") | {
        "substitutions": {"files": substitution | samples.create_plural("%arg file", "%arg files")}
    }
    text = samples.format_xcstrings({"found": {"localizations": {"en": source}}})
    strings = json.loads(fill_catalog(text, "xcstrings", language="ja"))["strings"]
    variations = {"variations": {"plural": {"other": samples.create_unit("%arg FILES")}}}
    assert strings["found"]["localizations"]["ja"] == samples.create_unit("FOUND %#@files@") | {
        "substitutions": {"files": substitution | variations}
    }


def test_xcstrings_gains_localizations_in_xcode_order_and_layout():
    strings = json.loads(samples.XCSTRINGS)["strings"]
    forms = samples.create_plural("%lld FILE", "%lld FILES")
    for key, value in [("%lld files", forms), ("Open", samples.create_unit("OPEN"))]:
        strings[key]["localizations"] = {"de": value} | strings[key]["localizations"]
    strings["Save your changes"] = {
        "localizations": {"de": samples.create_unit("SAVE YOUR CHANGES")}
    }
    assert fill_catalog(samples.XCSTRINGS, "xcstrings") == samples.format_xcstrings(strings)
    regional = json.loads(fill_catalog(samples.XCSTRINGS, "xcstrings", language="fr-CA"))
    assert list(regional["strings"]["Open"]["localizations"]) == ["fr", "fr-CA"]
    assert '"Ouvrir"' in fill_catalog(samples.XCSTRINGS, "xcstrings", language="fr")


@pytest.mark.parametrize(
    ("name", "mark"),
    [
        ("yaml", "    # Machine translation, needs review\n    title:"),
        ("android", "<!-- A button -->\n    <!-- Machine translation, needs review -->\n    <s"),
        ("strings", '/* Machine translation, needs review */\n"save"'),
        ("properties", "# Machine translation, needs review\nlogin.title"),
        ("fluent", "# A greeting\n# Machine translation, needs review\nwelcome"),
        ("xcstrings", '"state" : "needs_review"'),
        ("csv", "SAVE YOUR CHANGES,True"),
    ],
)
def test_review_marks(name, mark):
    assert mark in translate_document(samples.SAMPLES[name][0], name, fuzzy=True)
    assert mark not in translate_document(samples.SAMPLES[name][0], name)


def test_invalid_translation_is_omitted_so_that_the_program_falls_back():
    def add_placeholder(sentences):
        return [f"{item} %s" if "bad" in item else item.upper() for item in sentences]

    text = '{"a": "bad", "b": "good", "c": {"d": "bad"}, "e": ["bad", "good"], "f": "bad"}'
    output = fill_catalog(text, "json", translate=add_placeholder)
    assert output == '{"b": "GOOD", "e": ["bad", "GOOD"]}'


def test_memory_translates_values():
    memory = TranslationMemory({"Don't save the file": "Nicht speichern"})
    output = translate_document(samples.ANDROID, "android", memory=memory, fuzzy=True)
    assert '<!-- A button -->\n    <string name="save">Nicht speichern</string>' in output


@pytest.mark.parametrize("formula", ["=1+1", "+cmd", "-2+3", "@SUM(A1)"])
def test_csv_translation_stays_text_in_a_spreadsheet(formula):
    output = fill_catalog("key;en\r\na;Add\r\n", "csv", translate=lambda _: [formula])
    assert output == f"key;en;de\r\na;Add;'{formula}\r\n"


def test_csv_with_role_columns_is_filled_in_its_own_quoting():
    text = '"source","target","fuzzy"\n"Say ""hi""","","False"\n"Cancel","Storno","True"\n'
    assert fill_catalog(text, "csv") == text.replace(',"",', ',"SAY ""HI""",')


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("en.json", '{\n"a": "b"\n"c": "d"}', "line 3: invalid JSON at column 1: expected a comma"),
        ("en.json", '{\n"a": "\\ud800"}', "line 2: .* unpaired surrogate"),
        ("en.json", '{"a":' * 500, "line 1: keys are nested over 100 deep"),
        ("en.yml", "en:\n  a: b\n c: d\n", "line 3: invalid YAML at column 2"),
        ("en.yml", "en:\n  a: *b\n", r"line 2: the alias \*b has no anchor"),
        ("en.yml", "en:\n  a: b\nfr:\n  a: c\n", "line 3: the file has several languages"),
        ("en.yml", "fr:\n  a: b\n", "line 1: the file's language is fr, not en"),
        ("a.xml", '<resources>\n<string name="a">b</resources>', "line 2: not well-formed XML"),
        ("a.strings", '"a" = "b";\n"c" = "d"\n"e" = "f";', "line 2: expected ; after 'd'"),
        ("a.strings", '"a" = "b";\n"c" = "d;', "line 2: .* is not closed"),
        ("a.xcstrings", '{"strings": {}}', "line 1: expected a string catalog"),
        ("a.properties", "a=b\nc=\\u12", r"line 2: \\u must be followed by four"),
        ("a.ftl", "a = b\nc = { d\ne = f\n", "line [23]: invalid Fluent syntax"),
        ("a.csv", 'key,en\na,"b\n', "line 2: the quoting of .* is invalid"),
        ("a.csv", "key,en,de\na,b,c,d\n", "line 2: the row has 4 cells"),
        ("a.csv", "a,b\nc,d\n", "line 1: no column is named en or source"),
    ],
)
def test_malformed_file_is_reported_and_leaves_no_output(tmp_path, name, text, message):
    (path := tmp_path / name).write_text(text)
    with pytest.raises(AntiphonError, match=f"{name}, {message}"):
        translate_file(path, tmp_path / f"output-{name}", list, ("en", "de"))
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("target", ["de:\n  a: [b\n", "fr:\n  a: b\n"])
def test_malformed_or_foreign_target_is_kept(tmp_path, target):
    (source := tmp_path / "en.yml").write_text(samples.YAML)
    (output := tmp_path / "de.yml").write_text(target)
    with pytest.raises(AntiphonError, match=r"de\.yml, line \d"):
        translate_file(source, output, list, ("en", "de"))
    assert output.read_text() == target


def test_directory_skips_settings_files(tmp_path):
    input = tmp_path / "app" / "site" / "input"
    (input / "locales").mkdir(parents=True)
    for name in ("package.json", "en.json", "locales/common.json"):
        (input / name).write_text('{"name": "some text"}')
    results = translate_directory(input, tmp_path / "output", list, ("en", "de"))
    assert [item.path for item in results if item.status == "skipped"] == ["package.json"]


def list_real_catalogs():
    directory = os.environ.get("ANTIPHON_SAMPLES")
    paths = [path for name in READERS if directory for path in Path(directory, name).glob("*")]
    return [pytest.param(path, id=f"{path.parent.name}/{path.name}") for path in sorted(paths)]


@pytest.mark.slow
@pytest.mark.parametrize("path", list_real_catalogs())
def test_independent_reader_finds_the_translations_of_a_real_file(path):
    data, name = path.read_bytes(), path.parent.name
    result = merge_catalog(data, name, language="cy")  # Welsh has all six plural categories.
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    assert assert_reader_agrees(name, result, "cy", encoding)
    if get_format(name).is_bilingual:  # Apart from whitespace, text is only inserted.
        remaining = iter(result.data)
        assert all(byte in remaining for byte in b"".join(data.split()))


@pytest.mark.slow
@pytest.mark.parametrize("path", list_real_catalogs())
def test_second_run_completes_a_real_file(path):
    if path.parent.name == "android" and not shutil.which("aapt2"):
        pytest.skip("aapt2 is not installed")
    assert_two_runs_equal_one(path.parent.name, path.read_bytes(), 0)
