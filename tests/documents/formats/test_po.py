"""The output is checked with polib and gettext's msgfmt."""

import gettext
import shutil
import subprocess

import polib
import pytest
from documents.translators import (
    create_random_translator,
    create_scripted_translator,
    list_model_inputs,
    translate_document,
)

from antiphon.errors import AntiphonError

MACHINE_COMMENT = "Machine translation, not reviewed"
TEMPLATE = r"""# A title.
#, fuzzy
msgid ""
msgstr ""
"Project-Id-Version: demo\n"
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#. For translators
#: a.c:1
#, c-format
msgctxt "menu"
msgid "%s has %d of 100%% \"votes\", % d at %<PRIu64>.\n"
msgstr ""

#, c-format
msgid "One file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

#, python-brace-format
msgid ""
"\nHello {name}. "
"Goodbye {other!r}\tnow\033[0m\n"
msgstr ""

#, python-format
msgid "%s costs %.2f"
msgstr ""

#, java-format
msgid "Found {0} in {1}"
msgstr ""

#~ msgid "Old"
#~ msgstr "Alt"
"""
PARTIAL_CATALOG = """msgid ""
msgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\n"
"Plural-Forms: nplurals=2; plural=n!=1;\\n"

msgid   "Yes"
msgstr  "J" "a"

#, fuzzy
#| msgid "Now"
msgid "No"
msgstr "Jetzt"

msgid "A day"
msgid_plural "Days"
msgstr[0] "Ein Tag"
msgstr[1] ""
"""


def translate_message(message, output, flag=""):
    text = f'#, {flag}\nmsgid "{message}"\nmsgstr ""\n'
    return polib.pofile(translate_document(text, "po", create_scripted_translator(output)))[
        0
    ].msgstr


def test_accelerator_marker_is_detected_per_catalog():
    def create_catalog(*messages):
        return "".join(f'msgid "{message}"\nmsgstr ""\n' for message in messages)

    messages = ["E_xit", "No user_name", "Save _as"]
    assert list_model_inputs(create_catalog(*messages), "po") == messages
    result = list_model_inputs(create_catalog("_Open", *messages), "po")
    assert result == ["Open", "Exit", "No user_name", "Save as"]


def test_template_is_filled_and_header_updated():
    result, template = polib.pofile(translate_document(TEMPLATE, "po")), polib.pofile(TEMPLATE)
    assert result.metadata == {
        "Project-Id-Version": "demo",
        "Language": "de",
        "Content-Type": "text/plain; charset=UTF-8",
        "Plural-Forms": "nplurals=2; plural=(n != 1);",
    }
    assert result[0].msgstr == '%s HAS %d OF 100%% "VOTES", % d AT %<PRIu64>.\n'
    assert result[2].msgstr == "\nHELLO {name}. GOODBYE {other!r}\tNOW\\033[0m\n"
    for name in ("msgid", "msgctxt", "comment", "occurrences", "flags", "obsolete"):
        assert [getattr(e, name) for e in result] == [getattr(e, name) for e in template]


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("de", ["ONE FILE", "%d FILES"]),
        ("zh-CN", ["%d FILES"]),
        ("ru", ["%d FILE", "%d FILES", "%d FILES"]),  # Form 0 also covers 21.
        ("ar", ["%d FILES", "ONE FILE", *["%d FILES"] * 4]),
    ],
)
def test_plural_forms_match_target_language(language, forms):
    result = polib.pofile(translate_document(TEMPLATE, "po", languages=("en", language)))
    assert list(result[1].msgstr_plural.values()) == forms


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
@pytest.mark.parametrize("language", ["de", "ja", "ru", "ar", "pt-BR", "tgt"])
def test_msgfmt_accepts_random_translations(language, tmp_path):
    for seed in range(8):
        result = translate_document(
            TEMPLATE,
            "po",
            create_random_translator(seed, preserves_spans=seed < 4),
            ("en", language),
        )
        command = ["msgfmt", "--check", "--use-fuzzy", "-o", tmp_path / "out.mo", "-"]
        process = subprocess.run(command, input=result.encode(), capture_output=True, check=False)
        assert process.returncode == 0, (process.stderr, result)
        assert len(polib.pofile(result).untranslated_entries()) <= 1


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
@pytest.mark.parametrize("fuzzy", [False, True])
def test_machine_comment_survives_msgmerge_and_only_fuzzy_blocks_msgfmt(fuzzy, tmp_path):
    (template := tmp_path / "app.pot").write_text(TEMPLATE)
    (catalog := tmp_path / "de.po").write_text(translate_document(TEMPLATE, "po", fuzzy=fuzzy))
    subprocess.run(["msgmerge", "--quiet", "--update", catalog, template], check=True)
    subprocess.run(["msgfmt", "--check", "-o", tmp_path / "de.mo", catalog], check=True)
    entries = [entry for entry in polib.pofile(catalog) if not entry.obsolete]
    assert {(entry.tcomment, entry.fuzzy) for entry in entries} == {
        ("", True) if fuzzy else (MACHINE_COMMENT, False)
    }
    with (tmp_path / "de.mo").open("rb") as compiled:
        displayed = gettext.GNUTranslations(compiled).gettext("%s costs %.2f")
    assert displayed == ("%s costs %.2f" if fuzzy else "%s COSTS %.2f")


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("", "#, fuzzy\n"),
        ("#: a.c:1\n#, fuzzy, c-format\n", "#: a.c:1\n#, fuzzy, c-format\n"),
        (f'# {MACHINE_COMMENT}\n#| msgid "Ho"\n', '#, fuzzy\n#| msgid "Ho"\n'),
    ],
)
def test_fuzzy_flag_is_added_once_in_gettext_position(head, expected):
    result = translate_document(f'{head}msgid "Hi"\nmsgstr ""\n', "po", fuzzy=True)
    assert result.endswith(f'\n\n{expected}msgid "Hi"\nmsgstr "HI"\n')


def test_only_filled_entry_gets_one_machine_comment():
    once = translate_document('msgid "Hi"\nmsgstr ""\n', "po")
    assert translate_document(once.replace('"HI"', '""'), "po") == once
    rejected = translate_document(
        '#, qt-format\nmsgid "Pay %1"\nmsgstr ""\n', "po", create_scripted_translator("%1 %2")
    )
    assert MACHINE_COMMENT not in rejected


def test_template_header_loses_fuzzy_flag():
    assert translate_document(TEMPLATE, "po").startswith('# A title.\nmsgid ""\n')


def test_template_header_placeholders_are_filled():
    placeholders = (
        "POT-Creation-Date: 2020\\nPO-Revision-Date: YEAR-MO\\nLanguage-Team: LANGUAGE <LL>\\n"
    )
    result = polib.pofile(translate_document(f'msgid ""\nmsgstr "{placeholders}"\n', "po")).metadata
    assert (result["PO-Revision-Date"], result["Language-Team"]) == ("2020", "none")


def test_directive_inside_tag_stays_in_tag():
    text = '#, python-format\nmsgid "See <a href=\\"%(url)s\\">this</a>"\nmsgstr ""\n'
    assert list_model_inputs(text, "po") == ['See <a href="%(url)s">this</a>']


def test_fuzzy_is_rejected_for_other_formats():
    with pytest.raises(AntiphonError, match="text format has no fuzzy flag"):
        translate_document("Hi", "text", fuzzy=True)


def test_existing_translations_are_preserved():
    assert list_model_inputs(PARTIAL_CATALOG, "po") == ["Days"]
    marked = PARTIAL_CATALOG.replace('msgid "A day"', f'# {MACHINE_COMMENT}\nmsgid "A day"')
    assert translate_document(PARTIAL_CATALOG, "po") == marked.replace('[1] ""', '[1] "DAYS"')


def test_foreign_translations_become_comments():
    result = polib.pofile(translate_document(PARTIAL_CATALOG, "po", languages=("en", "ja")))
    comments = [f"{MACHINE_COMMENT}\nde: {old}" for old in ("Ja", "Jetzt", "Ein Tag")]
    assert [entry.tcomment for entry in result] == comments
    assert (result[0].msgstr, result[2].msgstr_plural) == ("YES", {0: "DAYS"})
    assert result.metadata["Language"] == "ja"


@pytest.mark.parametrize(
    ("message", "output", "flag", "expected"),
    [
        ("Half of %s", "50 % der %s", "c-format", "50 %% der %s"),
        ("Half", "50 % der", "no-c-format", "50 % der"),
        ("Set {a}", "{ {a} }", "python-brace-format", "{{ {a} }}"),
        ("User {0}", "L'utilisateur {0}", "java-format", "L''utilisateur {0}"),
        ("Pay %1", "Zahle %1 %2", "qt-format", ""),
        ("No page", "Keine Seite %(title)s", "", ""),
        ("Page %s", "Seite %s {title}", "c-format", ""),
        ("Quote", 'a "b" \\n', "", 'a "b" \\n'),
        ("_Open", "Datei offen", "", "Datei _offen"),
        ("Save &As…", "別名で保存…", "", "別名で保存(&A)…"),
        ("R&D", "F&E", "", "F&E"),
    ],
)
def test_model_output_is_escaped_or_rejected(message, output, flag, expected):
    assert translate_message(message, output, flag) == expected


@pytest.mark.parametrize(
    ("entry", "line"),
    [
        ('msgid "a\nmsgstr ""', 4),
        ('msgid "a"\n"b "c" d"\nmsgstr ""', 5),
        ('msgid "a"\nmsgid "b"\nmsgstr ""', 5),
        ('msgid "a"\nmsgstr[0] ""', 5),
        ('msgid "a\\q"\nmsgstr ""', 4),
        ('msgid "a"', 4),
        ('msgid "a"\nmsgtsr ""', 5),
    ],
)
def test_malformed_entry_reports_line(entry, line):
    with pytest.raises(AntiphonError, match=f"line {line}:"):
        translate_document(f'msgid "ok"\nmsgstr ""\n\n{entry}\n', "po")


def test_header_only_file_declares_utf8():
    text = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=ISO-8859-1\\n"\n'
    assert "charset=UTF-8" in translate_document(text, "po")


def test_plural_rule_under_other_header_name_is_ignored():
    header = 'msgid ""\nmsgstr "X-Old-Forms: nplurals=2; plural=?;\\n"\n\n'
    entry = 'msgid "day"\nmsgid_plural "days"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    assert translate_document(header + entry, "po").endswith('msgstr[0] "DAY"\nmsgstr[1] "DAYS"\n')


def test_workflow_flags_are_read():
    text = '#= fuzzy\n#= c-format no-wrap\nmsgid "Half of %s"\nmsgstr ""\n'
    result = translate_document(text, "po", create_scripted_translator("50 % der %s"), fuzzy=True)
    assert result.endswith(
        '\n#= c-format no-wrap\n#, fuzzy\nmsgid "Half of %s"\nmsgstr "50 %% der %s"\n'
    )
    assert result.count("fuzzy") == 1


def test_escapes_and_spacing_that_gettext_accepts():
    text = 'domain "app"\nmsgid "caf\\303\\251\\x9one"\nmsgid_plural "\\x41ll"\nmsgstr [0] ""\n'
    assert list_model_inputs(text, "po") == ["café", "one", "All"]


@pytest.mark.parametrize(
    "head",
    [
        'msgid "translator-credits"',
        'msgctxt "EMAIL OF TRANSLATORS"\nmsgid "Your emails"',
        'msgid "default:LTR"',
        'msgid "MMMM d, yyyy"',
        "msgid \"EEEE 'at' h:mm a\"",
        'msgid "F j, Y"',
        'msgid "DATE_FORMAT"',
        '#. Do not translate into your own language.\nmsgid "on"',
    ],
)
def test_program_value_is_left_empty(head, caplog):
    text = f'{head}\nmsgstr ""\n'
    assert translate_document(text, "po").endswith(f"\n\n{text}")
    assert "was left empty" in caplog.text


@pytest.mark.parametrize("source", ["I am a", "Add", "Do it", "Size in mm", "Date (yyyy)"])
def test_prose_is_not_a_program_value(source):
    text = f'#. Do not translate the word in brackets.\nmsgid "{source}"\nmsgstr ""\n'
    assert list_model_inputs(text, "po") == [source]


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        # The source's key has priority over an earlier label's initial.
        ([("&Close", "", "Schluss"), ("&Open", "", "Speicher"), ("&Save", "", "Sichern")], "cpS"),
        ([("&Print", "", "Drucken"), ("&File", "", "Datei")], "Da"),
        ([("&Delete", "", "Daten weg"), ("&File", "&Datei", None)], "wD"),
        ([("&File", "", "Datei"), ("&Filter", "", "Daten")], "DD"),  # In different menus.
        ([("&File", "", "ファイル"), ("&Open", "", "開く")], "FO"),
    ],
)
def test_nearby_labels_get_different_accelerators(entries, expected):
    text = "".join(f'msgid "{source}"\nmsgstr "{target}"\n' for source, target, _ in entries)
    translate = create_scripted_translator(*(output for *_, output in entries if output))
    catalog = polib.pofile(translate_document(text, "po", translate))
    assert "".join(entry.msgstr.partition("&")[2][0] for entry in catalog) == expected
