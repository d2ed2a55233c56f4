import pytest

from antiphon.corpus.memories import read_memory

PAIR = ("Haus", "house")


def create_xliff(target_attributes="", unit_attributes="", extra=""):
    return (
        '<xliff xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0" xmlns:mq="MQXliff">'
        f'<file source-language="de" target-language="en"><trans-unit id="1" {unit_attributes}>'
        f"<source>Haus</source><target {target_attributes}>house</target>{extra}"
        "</trans-unit></file></xliff>"
    )


def create_xliff_2(attributes):
    return (
        f'<xliff srcLang="de" trgLang="en"><file><unit id="1"><segment {attributes}>'
        "<source>Haus</source><target>house</target></segment></unit></file></xliff>"
    )


def create_tmx(attributes):
    return (
        f'<tmx><body><tu {attributes}><tuv xml:lang="de"><seg>Haus</seg></tuv>'
        '<tuv xml:lang="en"><seg>house</seg></tuv></tu></body></tmx>'
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xlf", create_xliff('state-qualifier="fuzzy-match"')),
        ("a.xlf", create_xliff('state="translated" state-qualifier="leveraged-mt"')),
        ("a.xlf", create_xliff('state="final" state-qualifier="rejected-grammar"')),
        ("a.xlf", create_xliff('state="needs-adaptation"')),
        ("a.xlf", create_xliff('state="needs-review-l10n"')),
        ("a.mqxliff", create_xliff(unit_attributes='mq:status="PreTranslated"')),
        ("a.sdlxliff", create_xliff(extra='<sdl:seg-defs><sdl:seg conf="Draft"/></sdl:seg-defs>')),
        ("a.xlf", create_xliff_2('state="initial"')),
        ("a.tmx", create_tmx('creationid="MT!"')),
        ("a.csv", '"source","target","id","fuzzy"\n"Haus","house","","True"\n'),
        ("a.tsv", "de\ten\tStatus\nHaus\thouse\tNeeds review\n"),
        ("a.jsonl", '{"source": "Haus", "target": "house", "fuzzy": true}\n'),
    ],
    ids=range(12),
)
def test_unreviewed_unit_is_skipped_and_counted(read, tmp_path, caplog, name, text):
    caplog.set_level("INFO")
    assert read(name, text) == []
    assert "skipped unreviewed translations: 1," in caplog.text
    assert read_memory(tmp_path / name, ("de", "en")).get("Haus") is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xlf", create_xliff('state="signed-off" state-qualifier="leveraged-mt"')),
        ("a.xlf", create_xliff('state-qualifier="fuzzy-match"', 'approved="yes"')),
        ("a.xlf", create_xliff('state="translated" state-qualifier="exact-match"')),
        ("a.xlf", create_xliff_2("")),
        ("a.tmx", create_tmx('creationid="MT!" changeid="reviewer"')),
        ("a.csv", "source,target,fuzzy\nHaus,house,False\n"),
    ],
    ids=range(6),
)
def test_accepted_unit_is_read(read, name, text):
    assert read(name, text) == [PAIR]
