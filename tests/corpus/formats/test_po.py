import pytest

from antiphon.errors import AntiphonError

HEADER = 'msgid ""\nmsgstr "Language: de_DE\\n"\n\n'
ENTRIES = r"""#: main.c:1
msgctxt "menu"
msgid ""
"Say \"yes\"\n"
"now"
msgstr "Sag „ja“"

#, fuzzy
msgid "Guess"
msgstr "Falsch"

msgid "Untranslated"
msgstr ""

msgid "file"
msgid_plural "files"
msgstr[0] "Datei"
msgstr[1] "Dateien"

#~ msgid "Old"
#~ msgstr "Alt"
"""
PAIRS = [('Say "yes" now', "Sag „ja“"), ("file", "Datei"), ("files", "Dateien")]


def test_reads_both_directions(read):
    assert read("c.po", HEADER + ENTRIES, ("en", "de")) == PAIRS
    assert read("c.po", HEADER + ENTRIES, ("de", "en")) == [pair[::-1] for pair in PAIRS]
    with pytest.raises(AntiphonError, match="into de_DE"):
        read("c.po", HEADER + ENTRIES, ("en", "fr"))


@pytest.mark.parametrize(
    ("rule", "forms"),
    [
        ("nplurals=6; plural=n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100<=10 ? 3 : 4;", "bd"),
        ("nplurals=4; plural=(n%100==1 ? 0 : n%100==2 ? 1 : n%100<=4 ? 2 : 3);", "ac"),
        ("nplurals=1; plural=0;", "a"),
        ("nplurals=INTEGER; plural=EXPRESSION;", "ab"),
    ],
)
def test_plural_forms_header_selects_forms(read, rule, forms):
    text = f'msgid ""\nmsgstr "Plural-Forms: {rule}\\n"\n\nmsgid "file"\nmsgid_plural "files"\n'
    text += "".join(f'msgstr[{index}] "{form}"\n' for index, form in enumerate("abcd"))
    assert read("c.po", text, ("en", "ar")) == list(zip(("file", "files"), forms, strict=False))


def test_cr_line_endings_and_declared_charset(read):
    assert read("c.po", f"# Title\n{HEADER}{ENTRIES}".replace("\n", "\r"), ("en", "de")) == PAIRS
    text = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=ISO-8859-1\\n"\n\n'
    for encoding in ("latin-1", "utf-8"):
        data = f'{text}msgid "door"\nmsgstr "Tür"\n'.encode(encoding)
        assert read("c.po", data, ("en", "de")) == [("door", "Tür")]


def test_large_catalog_is_read_across_batches(read):
    text = HEADER + ENTRIES * 600
    assert read("c.po", text) == [pair[::-1] for pair in PAIRS] * 600
    with pytest.raises(AntiphonError, match=rf"c\.po, line {text.count(chr(10)) + 1}: not PO"):
        read("c.po", text + "stray words\n")


@pytest.mark.parametrize("entry", ['msgid "a"\nmsgstr "cut sho', 'msgid "a"\nmsgstr bare'])
def test_unquoted_string_is_rejected(read, entry):
    with pytest.raises(AntiphonError, match="line 5: not PO"):
        read("c.po", HEADER + entry)


def test_both_kinds_of_flag_lines_are_read(read):
    text = (
        '#= c-format\nmsgid "a"\nmsgstr "b"\n\n#, c-format\n#= fuzzy\nmsgid "c"\nmsgstr "d"\n\n'
        '#, fuzzy\n#= no-wrap\nmsgid "e"\nmsgstr "f"\n'
    )
    assert read("a.po", text) == [("a", "b")]


@pytest.mark.parametrize(
    ("charset", "escaped", "expected"),
    [
        ("UTF-8", r"T\303\274r", "Tür"),
        ("UTF-8", 'T\\xc3"\n"\\xbcr', "Tür"),
        ("ISO-8859-1", r"T\374r", "Tür"),
        ("UTF-8", r"\042a\042\134n\\101", '"a"\\n\\101'),
    ],
)
def test_numeric_escapes_are_bytes_of_the_charset(read, charset, escaped, expected):
    header = f'msgid ""\nmsgstr "Content-Type: text/plain; charset={charset}\\n"\n\n'
    assert read("a.po", f'{header}msgid "{escaped}"\nmsgstr "b"\n') == [(expected, "b")]


def test_invalid_escaped_bytes_are_rejected(read):
    with pytest.raises(AntiphonError, match="line 1: the escaped bytes are not utf-8"):
        read("a.po", 'msgid "\\374"\nmsgstr "b"\n')
