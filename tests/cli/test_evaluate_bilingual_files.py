import json

import pytest

SOURCES = ["The house is very old and small.", "Cats eat fish every day."]
REFERENCES = ["Das Haus ist sehr alt und klein.", "Katzen fressen jeden Tag Fisch."]
HYPOTHESES = ["Das Haus ist sehr alt und winzig.", "Katzen essen jeden Tag Fisch."]


def create_po(pairs, comment=""):
    return "".join(f'{comment}msgid "{source}"\nmsgstr "{target}"\n\n' for source, target in pairs)


def create_xliff(pairs, state):
    units = "".join(
        f'<trans-unit id="{len(source)}"><source>{source}</source>'
        f'<target state="{state}">{target}</target></trans-unit>'
        for source, target in pairs
    )
    return f'<xliff><file source-language="en" target-language="de">{units}</file></xliff>'


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    references = list(zip(SOURCES, REFERENCES, strict=True))
    hypotheses = list(zip(SOURCES, HYPOTHESES, strict=True))[::-1]
    texts = {
        "hyp.txt": "\n".join(HYPOTHESES),
        "ref.txt": "\n".join(REFERENCES),
        "hyp.po": create_po([*hypotheses, ("Draft", "Entwurf")], "#, fuzzy\n"),
        "ref.po": create_po(references) + create_po([("Draft", "Skizze")], "#, fuzzy\n"),
        "short.po": create_po(hypotheses[:1]),
        "hyp.xlf": create_xliff(hypotheses, "needs-review-translation"),
        "ref.xlf": create_xliff(references, "final"),
        "ref.tsv": "en\tde\n" + "\n".join(map("\t".join, references)),
        "hyp.srt": "1\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)


def compute_scores(antiphon, hypothesis, reference, *flags):
    result = antiphon("evaluate", hypothesis, "--reference", reference, "--to=de", "--json", *flags)
    return {name: json.loads(result.out)[0][name] for name in ("bleu", "chrf")}


@pytest.mark.parametrize(
    "arguments",
    [
        ("hyp.po", "ref.po"),
        ("hyp.xlf", "ref.xlf"),
        ("hyp.xlf", "ref.po"),
        ("hyp.txt", "ref.xlf"),
        ("hyp.po", "ref.tsv", "--from=en"),
    ],
)
def test_units_score_as_their_plain_lines_do(antiphon, arguments):
    assert compute_scores(antiphon, *arguments) == compute_scores(antiphon, "hyp.txt", "ref.txt")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("short.po --reference ref.po --to de", "lacks 1 of the references' 2 units"),
        ("hyp.txt --reference ref.po --to de", "has 2 lines but ref.po has 3 units"),
        ("hyp.po --reference ref.tsv --to de", "--from"),
        ("hyp.xlf --reference ref.xlf --to fr", "translates into de, not fr"),
        ("ref.po --reference hyp.po --to de", "no reviewed translations"),
        ("hyp.srt --reference ref.txt --to de", "structured file"),
    ],
)
def test_files_that_cannot_be_paired_are_rejected(antiphon, arguments, message):
    result = antiphon("evaluate", *arguments.split())
    assert result.code == 1 and message in result.err
