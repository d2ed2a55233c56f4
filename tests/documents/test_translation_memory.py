"""Translation memory lookups in documents."""

import polib
import pytest
from documents.translators import translate_document

from antiphon.corpus.memories import read_memory
from antiphon.text.translation_memory import TranslationMemory

MEMORY = TranslationMemory(
    [
        ("It rained. We left.", "Bei Regen gingen wir."),
        ("Tom & Ann came.", "Tom & Ann kamen."),
        ("See example.com now.", "Siehe example.org."),
        ("%@ of %@", "%2$@: %1$@"),
    ]
)
RUSSIAN = r"""msgid ""
msgstr "Language: ru\nContent-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=3; plural=n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 ? 1 : 2;\n"

#, c-format
msgid "One file"
msgid_plural "%d files"
msgstr[0] "{0}"
msgstr[1] "{1}"
msgstr[2] "{2}"

msgid "Usage:\n  -a  all\n"
msgstr {3}
"""


@pytest.mark.parametrize(
    ("format", "text", "expected"),
    [
        ("text", "It rained. We\nleft.\n", "Bei Regen gingen\nwir.\n"),
        ("md", "# It rained. We left.", "# Bei Regen gingen wir."),
        ("html", "<p>Oh. <b>Tom &amp; Ann came.</b>", "<p>OH. <b>Tom &amp; Ann kamen.</b>"),
        ("html", "<p><b>Tom</b> &amp; Ann came.", "<p><b>TOM</b> &amp; ANN CAME."),
        ("text", "See example.com now.", "SEE example.com NOW."),
    ],
)
def test_match_is_used_if_it_preserves_spans(format, text, expected):
    result = translate_document(text, format, memory=MEMORY)
    assert result.split() == expected.split()


def test_po_memory_restores_plural_forms_and_newlines(tmp_path):
    filled = RUSSIAN.format("%d файл", "%d файла", "%d файлов", '""\n"Так:\\n"\n"  -a  все\\n"')
    (tmp_path / "ru.po").write_text(filled, encoding="utf-8")
    memory = read_memory(tmp_path / "ru.po", ("en", "ru"))
    empty = RUSSIAN.format("", "", "", '""')
    assert translate_document(empty, "po", languages=("en", "ru"), memory=memory) == filled


@pytest.mark.parametrize(("language", "is_marked"), [("de", False), ("ru", True)])
def test_two_pairs_do_not_match_three_plural_forms(language, is_marked):
    text = 'msgid "day"\nmsgid_plural "days"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    memory = TranslationMemory([("day", "Tag"), ("days", "Tage")])
    (entry,) = polib.pofile(
        translate_document(text, "po", languages=("en", language), memory=memory)
    )
    assert (entry.msgstr_plural[1], entry.fuzzy) == ("Tage", is_marked)


@pytest.mark.parametrize(
    ("flag", "source", "target", "is_used"),
    [
        ("c-format", "%d in %s", "%2$-9s hat %1$d", True),
        ("c-format", "%d in %s", "%s hat %d", False),
        ("c-format", "%d in %s", "in %s", False),
        ("python-format", "%(n)d in %(dir)s", "%(dir)s hat %(n)d", True),
        ("python-format", "%(n)d in %(dir)s", "%(Ordner)s hat %(n)d", False),
        ("python-brace-format", "in {dir}", "in {Ordner}", False),
        ("no-c-format", "on %m/%d", "am %-d.%-m.", True),
    ],
)
def test_match_with_different_arguments_is_rejected(flag, source, target, is_used):
    text = f'#, {flag}\nmsgid "{source}"\nmsgstr ""\n'
    (entry,) = polib.pofile(
        translate_document(text, "po", memory=TranslationMemory([(source, target)]))
    )
    expected = target if is_used else source.replace("in ", "IN ")
    assert (entry.msgstr, bool(entry.tcomment)) == (expected, not is_used)


@pytest.mark.parametrize(
    ("version", "unit", "state"),
    [
        ("1.2", "<trans-unit>{}</trans-unit>", 'state="translated" state-qualifier="leveraged-tm"'),
        ("2.0", "<unit><segment>{}</segment></unit>", 'subState="antiphon:memory"'),
    ],
)
def test_xliff_marks_memory_matches(version, unit, state):
    units = "".join(unit.format(f"<source>{source}</source>") for source in ("%@ of %@", "Oh"))
    text = f'<xliff version="{version}"><file>{units}</file></xliff>'
    result = translate_document(text, "xliff", memory=MEMORY)
    assert result.count(state) == 1
    assert result.index(state) < result.index(">%2$@: %1$@</target>") < result.index(">OH</target>")
