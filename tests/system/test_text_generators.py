"""`System` with a generator that has no tokenizer and no scores, like a remote service."""

import random
import re
from collections import Counter
from dataclasses import dataclass, field
from xml.etree import ElementTree

import pytest
from fixtures import LANGUAGES, WORDS, generate_toy_pairs
from lexicons import create_lexicon_model

from antiphon import AntiphonError, Glossary, System
from antiphon.search.ensemble import Ensemble
from antiphon.search.generator import Generation
from antiphon.system.distillation import augment_sources


@dataclass
class DictionaryGenerator:
    """Translates word by word, and copies unknown words."""

    overrides: dict[str, str] = field(default_factory=dict)
    reverse: bool = False
    languages: tuple[str, str] = LANGUAGES

    def generate(self, sources, options):
        words = WORDS | self.overrides
        outputs = ([words.get(word.lower(), word) for word in text.split()] for text in sources)
        step = -1 if self.reverse else 1
        return [[Generation(" ".join(filter(None, output[::step])))] for output in outputs]


def translate_line(generator, source, scorers=None, **options):
    (best,) = System({"Remote": generator}, scorers or {}).find_best_candidates([source], **options)
    return best.text, [warning.code for warning in best.warnings]


@pytest.mark.parametrize(
    ("source", "expected", "codes"),
    [
        ("ka 老鹰 mi", "red 老鹰 cat", []),
        (
            "ka %1$s mi {n} https://example.org/ka to",
            "red %1$s cat {n} https://example.org/ka sun",
            [],
        ),
        ("<p>ka mi</p><p>KA {name} TO</p>", "<p>red cat</p><p>RED {name} SUN</p>", []),
        ("ka <b>mi to</b> su", "red <b>cat sun</b> big", ["alignment"]),
        ("ka mi<br>to su", "red cat<br>sun big", ["alignment"]),
    ],
)
def test_spans_are_preserved(source, expected, codes):
    assert translate_line(DictionaryGenerator(), source) == (expected, codes)


def test_missing_term_is_retried_in_source():
    glossary = Glossary([("ra", "hound")])
    result = translate_line(DictionaryGenerator(), "ka ra ne", glossary=glossary)
    assert result == ("red hound old", [])


def test_dropped_placeholder_is_inserted_without_deleting_words():
    generator = DictionaryGenerator({"x": ""}, languages=("en", "de"))
    assert translate_line(generator, "ka mi {a} to") == ("red cat {a} sun", ["alignment"])


def test_scoring_ensemble_aligns_tags():
    scorers = {"Model": Ensemble([create_lexicon_model()])}
    result = translate_line(DictionaryGenerator(reverse=True), "<b>ka</b> mi to", scorers)
    assert result == ("sun cat <b>red</b>", [])


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("red\ncat", ("red cat", [])),
        ("", ("ka", ["incomplete"])),
        ("no no no no no", ("no no no no no", ["repetition"])),
    ],
)
def test_degenerate_output(output, expected):
    assert translate_line(DictionaryGenerator({"ka": output}), "ka") == expected


def test_wrong_result_count_is_rejected(monkeypatch):
    monkeypatch.setattr(DictionaryGenerator, "generate", lambda *_: [])
    with pytest.raises(AntiphonError, match="Remote returned 0 n-best lists for 1 sources"):
        translate_line(DictionaryGenerator(), "ka")


def test_generator_without_scores_has_only_proposed_feature():
    system = System({"Remote": DictionaryGenerator()})
    assert system.candidates(["ka"])[0][0].features == {"Remote-proposed": 1}
    with pytest.raises(AntiphonError, match="cannot score"):
        system.score(["ka"], ["red"])
    with pytest.raises(AntiphonError, match="undefined features: Remote-mean"):
        System(system.generators, weights={"Remote-mean": 1})


def test_ensemble_ranks_pooled_text_candidates():
    generators = {"Forward": DictionaryGenerator(), "Reverse": DictionaryGenerator(reverse=True)}
    scorers = {"Model": Ensemble([create_lexicon_model()])}
    system = System(generators, scorers, {"Model-mean": 1, "spliced": 0})
    assert system.translate(["ka mi to"]) == ["sun cat red"]


def test_text_generator_can_be_distilled(tmp_path):
    system = System({"Remote": DictionaryGenerator()})
    pairs = list(augment_sources(system, generate_toy_pairs(20), 0, tmp_path))
    assert pairs and [target for _, target in pairs] == system.translate(dict(pairs).keys())


def test_random_output_preserves_every_span():
    rng = random.Random(0)

    class RandomGenerator:
        languages = LANGUAGES

        def generate(self, sources, options):
            pools = ([*text.split(), "hat", ",", "."] for text in sources)
            return [
                [Generation(" ".join(rng.choices(pool, k=rng.randint(1, 9))))] for pool in pools
            ]

    parts = [*WORDS, "{a}", "%s", "%d", "<x/>", "<b>ka mi</b>", "<i>to <u>su</u></i>", "`c`"]
    sources = [" ".join(rng.choices(parts, k=rng.randint(1, 8))) for _ in range(200)]
    spans = re.compile(r"<[^>]+>|\{a\}|`c`")
    translations = System({"Random": RandomGenerator()}).translate(sources)
    for source, text in zip(sources, translations, strict=True):
        assert Counter(spans.findall(text)) == Counter(spans.findall(source))
        assert re.findall("%[sd]", text) == re.findall("%[sd]", source)
        ElementTree.fromstring(f"<root>{text}</root>")
