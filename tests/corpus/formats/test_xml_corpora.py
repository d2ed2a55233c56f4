import gzip

import pytest

from antiphon.errors import AntiphonError


def format_tmx(*units, prolog="", tool="Any"):
    body = "".join(
        "<tu>"
        + "".join(f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in unit.items())
        + "</tu>\n"
        for unit in units
    )
    return f'{prolog}<tmx><header creationtool="{tool}"/><body>\n{body}</body></tmx>'


def test_tmx(read):
    text = format_tmx(
        {"EN-us": "a\n  b", "fr": "c", "de_DE": "A <!-- note -->&amp; B"},
        {"en": "alone"},
        {
            "de": '<bpt i="1">&lt;b></bpt>fett<ept i="1">&lt;/b></ept> <hi>hier</hi>',
            "en": 'bold<ph type="lb">&lt;br/></ph>here &lt;t0/>',
        },
        prolog='<!DOCTYPE tmx SYSTEM "absent.dtd">',
    )
    expected = [("A & B", "a b"), ("fett hier", "bold here <t0/>")]
    assert read("c.tmx", text) == expected
    assert read("c.xml.gz", gzip.compress(text.encode("utf-16"))) == expected


def test_omegat_tags_are_removed(read):
    text = format_tmx({"de": "&lt;f0>Ja&lt;/f0>", "en": "Y&lt;t1/>es"}, tool="OmegaT")
    assert read("c.tmx", text) == [("Ja", "Yes")]


def test_encoding_option_overrides_declaration(read):
    unit = {"de": "süß", "en": "sweet"}
    declared = format_tmx(unit, prolog='<?xml version="1.0" encoding="ISO-8859-1"?>')
    assert read("c.tmx", declared.encode("latin-1")) == [("süß", "sweet")]
    assert read("c.tmx", format_tmx(unit).encode("latin-1"), encoding="latin1") == [
        ("süß", "sweet")
    ]


def test_regional_variants_of_one_language(read):
    text = format_tmx({"en-GB": "colour", "en-US": "color", "de": "Farbe"})
    assert read("c.tmx", text, ("en-us", "en_gb")) == [("color", "colour")]
    with pytest.raises(AntiphonError, match="both en-GB and en-US"):
        read("c.tmx", text)


def test_large_file_is_read_completely(read):
    units = [{"de": f"Satz {k}", "en": f"sentence {k}"} for k in range(5000)]
    assert read("c.tmx", format_tmx(*units)) == [(unit["de"], unit["en"]) for unit in units]


def test_only_internal_entities_are_expanded(read, tmp_path):
    (tmp_path / "other.txt").write_text("outside")
    (tmp_path / "other.dtd").write_text('<!ENTITY name "outside">')
    unit = {"de": "&name;", "en": "x"}
    assert read("c.tmx", format_tmx(unit, prolog='<!DOCTYPE tmx [<!ENTITY name "in">]>')) == [
        ("in", "x")
    ]
    for prolog in (
        f'<!DOCTYPE tmx [<!ENTITY name SYSTEM "{tmp_path}/other.txt">]>',
        f'<!DOCTYPE tmx SYSTEM "{tmp_path}/other.dtd">',
    ):
        with pytest.raises(AntiphonError, match=r"line 2.*name"):
            read("c.tmx", format_tmx(unit, prolog=prolog))


def test_xliff_1(read):
    text = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2">
    <file source-language="en-US" target-language="de"><body><group>
      <trans-unit><source><g id="1">Yes</g><x id="2"/></source><target>Ja</target>
        <alt-trans><source>Yeah</source><target>Jo</target></alt-trans></trans-unit>
      <trans-unit><source>No</source></trans-unit>
      <trans-unit><source>No</source><target state="needs-translation">No</target></trans-unit>
      <trans-unit><source>Open</source>
        <target state="needs-review-translation" state-qualifier="mt-suggestion">Offen</target>
      </trans-unit>
      <trans-unit translate="no"><source>Name</source><target>Name</target></trans-unit>
      <trans-unit><source>One. Two.</source>
        <seg-source><mrk mtype="seg" mid="1">One.</mrk> <mrk mtype="seg" mid="2">Two.</mrk>
        </seg-source>
        <target><mrk mtype="seg" mid="2">Zwei.</mrk> <mrk mtype="seg" mid="1">Eins.</mrk></target>
      </trans-unit>
    </group></body></file></xliff>"""
    assert read("c.xlf", text) == [("Ja", "Yes"), ("Eins.", "One."), ("Zwei.", "Two.")]
    with pytest.raises(AntiphonError, match="translates en-US into de"):
        read("c.xlf", text, ("en", "fr"))


def test_xliff_2(read):
    text = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="de" trgLang="en">
    <file><unit><segment><source><pc id="1">Ja</pc></source><target>Yes</target></segment>
    <ignorable><source> </source></ignorable><segment><source>Nein</source></segment>
    <segment state="translated" subState="antiphon:machine-translation">
    <source>Zu</source><target>To</target></segment></unit>
    </file></xliff>"""
    assert read("c.xliff", text) == [("Ja", "Yes")]


def test_wmt_xml_uses_first_reference(read):
    text = """<dataset><collection><doc>
      <src lang="en"><p><seg id="1">One</seg><seg id="2">Two</seg></p></src>
      <hyp language="de"><p><seg id="2">System</seg></p></hyp>
      <ref lang="de"><p><seg id="2">Zwei</seg></p></ref>
      <ref lang="de"><p><seg id="2">Zwo</seg></p></ref></doc>
      <doc><src lang="en"><p><seg id="1">Alone</seg></p></src></doc></collection></dataset>"""
    assert read("c.xml", text) == [("Zwei", "Two")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            format_tmx({"de": "a", "en": "b"}, {"de": "a & b", "en": "c"}),
            r"c\.tmx, line 3: not well",
        ),
        (format_tmx({"de": "a", "en": "b"})[:-9], "not well-formed"),
        (format_tmx({"fr": "a", "en": "b"}), "has text in en, fr, but no pair of de and en"),
        ("<html/>", "root <html>"),
        ("", "not well-formed"),
    ],
)
def test_invalid_file_is_rejected(read, text, message):
    with pytest.raises(AntiphonError, match=message):
        read("c.tmx", text)


def test_units_may_mix_regions_but_not_scripts(read):
    unit = '<tu><tuv lang="en"><seg>a</seg></tuv><tuv lang="{0}"><seg>{0}</seg></tuv></tu>'
    text = f"<tmx><body>{''.join(map(unit.format, ('zh-CN', 'zh-SG', 'zh-TW')))}</body></tmx>"
    assert read("c.tmx", text, ("en", "zh-CN")) == [("a", "zh-CN"), ("a", "zh-SG")]
    with pytest.raises(AntiphonError, match=r"both zh-TW and zh-CN.*instead of zh"):
        read("c.tmx", text, ("en", "zh"))


@pytest.mark.parametrize(
    ("code", "separator"),
    [
        ("<ph>&lt;br/&gt;</ph>", " "),
        ("<ph>&lt;w:tab/&gt;</ph>", " "),
        ("<ph>{\\line }</ph>", " "),
        ("<ph>\\n</ph>", " "),
        ('<ph type="x-br"/>', " "),
        ("<ept>&lt;/li&gt;</ept>", " "),
        ("<bpt>&lt;b&gt;</bpt>", ""),
        ("<ph>&lt;param&gt;</ph>", ""),
    ],
)
def test_inline_code_for_a_break_separates_words(read, code, separator):
    text = (
        f'<tmx><tu><tuv xml:lang="de"><seg>a{code}b</seg></tuv>'
        '<tuv xml:lang="en"><seg>c</seg></tuv></tu></tmx>'
    )
    assert read("a.tmx", text) == [(f"a{separator}b", "c")]


def test_xliff_2_break_is_resolved_through_original_data(read):
    text = (
        '<xliff><file><unit><originalData><data id="d">&lt;br></data></originalData><segment>'
        '<source>a<ph dataRef="d"/>b</source><target>c</target></segment></unit></file></xliff>'
    )
    assert read("a.xlf", text) == [("a b", "c")]
