import json

import pytest

from antiphon.files import write_lines

# Keyed by document ID. Document b belongs to a test suite, which has no references.
HYPOTHESES = {
    "a": ["the cat sat on a mat", "fish & chips for tea"],
    "b": ["suite"],
    "c": ["it is late"],
}
REFERENCES = {"a": ["the cat sat on the mat", "fish & chips for lunch"], "c": ["it is late now"]}


def format_segments(lines):
    return "".join(
        f'<seg id="{segment_id}">{line}</seg>' for segment_id, line in enumerate(lines, 1)
    )


def format_xml(**roles):
    def format_document(name):
        versions = {"src": HYPOTHESES[name]} | {
            tag: texts[name] for tag, texts in roles.items() if name in texts
        }
        inner = (
            f'<{tag} lang="en"><p>{format_segments(lines)}</p></{tag}>'
            for tag, lines in versions.items()
        )
        return f'<doc id="{name}">{"".join(inner)}</doc>'.replace("&", "&amp;")

    return ["<dataset>", *map(format_document, HYPOTHESES), "</dataset>"]


def format_sgml(documents):
    return [
        f'<doc docid="{name}">{format_segments(lines)}</doc>' for name, lines in documents.items()
    ]


@pytest.fixture
def evaluate(antiphon, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "scored.en": HYPOTHESES["a"] + HYPOTHESES["c"],
        "hyp.en": HYPOTHESES["a"] + HYPOTHESES["b"] + HYPOTHESES["c"],
        "ref.en": REFERENCES["a"] + REFERENCES["c"],
        "hyp.xml": format_xml(hyp=HYPOTHESES),
        "ref.xml": format_xml(ref=REFERENCES),
        "both.xml": format_xml(ref=REFERENCES, hyp=HYPOTHESES),
        "two.xml": [
            line.replace("</doc>", '<hyp lang="en"/></doc>') for line in format_xml(hyp=HYPOTHESES)
        ],
        "hyp.sgm": format_sgml(dict(reversed(HYPOTHESES.items()))),
        "ref.sgm": format_sgml(REFERENCES),
        "twice.sgm": format_sgml(REFERENCES) * 2,
    }
    for name, lines in files.items():
        write_lines(name, lines)
    return lambda hyp, ref: antiphon("evaluate", hyp, "--reference", ref, "--to", "en", "--json")


@pytest.mark.parametrize(
    "files",
    [
        "hyp.xml ref.xml",
        "both.xml both.xml",
        "hyp.en ref.xml",
        "hyp.sgm ref.sgm",
        "hyp.xml ref.sgm",
    ],
)
def test_scores_match_plain_text(evaluate, files):
    result, plain = evaluate(*files.split()), evaluate("scored.en", "ref.en")
    (actual,), (expected,) = json.loads(result.out), json.loads(plain.out)
    assert actual | {"file": "scored.en"} == expected and expected["bleu"] > 0
    assert "Scoring 3 segments; 1 others have no reference" in result.err


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("ref.xml ref.xml", "has no translation into en of segment 1 of document 'a'"),
        ("hyp.xml hyp.xml", "no references in en in hyp.xml"),
        ("scored.en ref.xml", "scored.en has 3 lines but ref.xml has 4 segments"),
        ("two.xml ref.xml", "two.xml, line 2: this is a second <hyp>"),
        ("hyp.sgm twice.sgm", "twice.sgm, line 3: segment 1 of document 'a' comes twice"),
    ],
)
def test_mismatched_files_are_rejected(evaluate, files, message):
    result = evaluate(*files.split())
    assert (result.code, result.out) == (1, "") and message in result.err
