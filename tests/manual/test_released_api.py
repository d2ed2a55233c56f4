"""Programs written from the manual of release 0.1.0 keep working.

These tests use only the module paths, names and keywords of that manual. Do not update them in
a rename: a failure here means that users' programs break.
"""

from functools import partial
from importlib import import_module
from pathlib import Path

import pytest

import antiphon

SOURCES = ["雨が降っている。"]
REFERENCES = ["the cat sat on the mat", "it is raining again today"]

pytestmark = pytest.mark.usefixtures("example_directory")


def test_system():
    from antiphon.corpus.glossaries import read_glossary
    from antiphon.text.glossary import Glossary

    system = antiphon.load("runs/ja-en/system", threads=1, swap=True)
    (best, *_), (text,) = system.candidates(SOURCES, nbest=5)[0], system.translate(SOURCES, beam=5)
    assert best.text == text and best.score < 0 and "L2R" in best.features
    assert system.score(SOURCES, ["It is raining."])[0] < 0
    for glossary in (read_glossary("terms.csv", system.languages), Glossary([("犬", "dog")])):
        assert "dog" in system.translate(["犬がいる。"], glossary=glossary)[0]
        assert "dog" in system.candidates(["犬がいる。"], nbest=5, glossary=glossary)[0][0].text


def test_documents_and_memories():
    from antiphon.corpus.memories import read_memory
    from antiphon.documents.translating import translate_file, translate_text

    def translate(sources):
        return [source.replace("items", "Dinge").replace("Open", "Öffne") for source in sources]

    languages = ("en", "de")
    memory = read_memory(["memory.tsv"], languages)
    assert translate_text("<p>See <b>all</b> items</p>", "html", translate, languages) == (
        "<p>See <b>all</b> Dinge</p>"
    )
    translate_file("app.pot", "de.po", translate, languages, memory=memory, fuzzy=True)
    assert 'msgstr "Öffne %s"' in Path("de.po").read_text(encoding="utf-8")
    system = antiphon.load("runs/en-de/system")
    fallback = partial(system.translate, glossary=None)
    assert memory.translate(["Open the file", "ka"], otherwise=fallback)[0] == "Datei öffnen"


def test_aligner():
    from antiphon.corpus.alignment.aligner import Aligner
    from antiphon.text.units import units

    corpus = [("das Haus", "the house"), ("das Buch", "the book"), ("ein Buch", "a book")]
    pairs = [(units(source), units(target)) for source, target in corpus]
    aligner = Aligner.train(pairs, threads=2)
    aligner.save("aligner")
    assert aligner.scores(pairs).shape == (3, 2)
    assert Aligner.load("aligner").links(pairs) == aligner.links(pairs) == [[(0, 0), (1, 1)]] * 3


def test_ngram_model():
    from antiphon.corpus.ngrams import NgramModel
    from antiphon.corpus.ngrams.streaming import estimate_arpa

    model = NgramModel.estimate(REFERENCES, order=3)
    model.write_arpa("model.arpa")
    model.save("model")
    estimate_arpa(REFERENCES, 3, "streamed.arpa")
    copies = [NgramModel.load("model"), *map(NgramModel.read_arpa, ["model.arpa", "streamed.arpa"])]
    for copy in copies:
        queries = ["the cat", ["it", "is"]]
        assert copy.scores(queries) == pytest.approx(model.scores(queries), abs=1e-4)


def test_metrics():
    from antiphon.metrics.evaluation import evaluate
    from antiphon.metrics.scores import bleu
    from antiphon.metrics.significance import paired_bootstrap

    score = bleu(REFERENCES, [REFERENCES], "en")
    assert score.value == pytest.approx(100) and "nrefs:1" in score.signature
    assert evaluate(REFERENCES, [REFERENCES], "en")["bleu"].value == score.value
    assert paired_bootstrap(["a", "b"], REFERENCES, [REFERENCES], "en") < 0.5


def test_reranking():
    from antiphon.reranking.candidates import ranked
    from antiphon.reranking.consensus import consensus
    from antiphon.reranking.nbest import read_nbest
    from antiphon.reranking.tuning import tune

    lines = [f"{index} ||| {text} ||| LM= -3 ||| -3\n" for index, text in enumerate(REFERENCES)]
    Path("dev.nbest").write_text("".join(lines))
    lists = list(read_nbest("dev.nbest"))
    tuning = tune(lists, [REFERENCES], "en", start={"LM": 1.0})
    assert [ranked(candidates, tuning.weights)[0].text for candidates in lists] == REFERENCES
    assert {"start_bleu", "bleu", "held_out_bleu", "kept_start"} <= set(dir(tuning))
    assert len(consensus(texts=REFERENCES, weights=[0.5, 0.5])) == 2


@pytest.mark.parametrize(
    "path",
    [
        "corpus.cleaning.cleaner.clean",
        "corpus.cleaning.cleaner.assess",
        "corpus.splitting.split_off",
        "AntiphonError",
    ],
)
def test_name_exists(path):
    module, _, name = f"antiphon.{path}".rpartition(".")
    assert callable(getattr(import_module(module), name))
