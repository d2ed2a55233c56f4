"""Each architecture reaches its known dev loss on Tatoeba. Run this after any change to training.

Each bound is about 0.1 above the measured loss. A constant that is tuned for one architecture
can cost another half of its BLEU, which no test on the synthetic language pair shows.
"""

import json
from itertools import islice

import pytest

import antiphon
from antiphon.corpus.reading import read_pairs, write_pairs
from antiphon.recipes.demo import LANGUAGES, fetch_demo_corpus

SMALL_RNN = "training.shape={width=128, embedding=128}"
UNTIED_OPENNMT_RNN = "training.shape={width=128, embedding=128, style='opennmt', tied_output=false}"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("tatoeba") / "pairs"
    write_pairs(prefix, LANGUAGES, islice(read_pairs(fetch_demo_corpus(), LANGUAGES), 0, None, 8))
    return prefix


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "settings", "max_dev_loss"),
    [
        ("tiny", [], 3.75),
        ("tiny", ["training.shape.bigram_rows=4096"], 3.6),
        ("nict2", [SMALL_RNN], 4.4),
        ("umd-rnn", [SMALL_RNN], 4.07),
        ("umd-rnn", [UNTIED_OPENNMT_RNN], 3.65),
    ],
)
def test_dev_loss_after_200_steps(preset, settings, max_dev_loss, corpus, tmp_path):
    source, target = LANGUAGES
    antiphon.train(
        source=source,
        target=target,
        train=corpus,
        out=tmp_path / "model",
        preset=preset,
        steps=200,
        settings=["text.vocabulary=3000", "training.batch_tokens=800", *settings],
        device="cpu",
        threads=1,
    )
    record = json.loads((tmp_path / "model" / "training.json").read_text())
    assert record["curve"][-1]["dev"] < max_dev_loss
