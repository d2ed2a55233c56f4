"""Spans and terms, through a model that writes its words in the opposite order."""

import random
import re
from collections import Counter
from xml.etree import ElementTree

import pytest
from fixtures import WORDS, create_random_model
from lexicons import create_lexicon_model, create_lexicon_system, create_system

from antiphon.text.glossary import Glossary

SYSTEMS = {
    "left to right": lambda: create_lexicon_system(),
    "right to left": lambda: create_lexicon_system(right_to_left=True),
    "ensemble": lambda: create_system([create_lexicon_model(), create_lexicon_model()]),
    "reranked": lambda: create_system(
        [create_lexicon_model()],
        [create_lexicon_model(right_to_left=True)],
        weights={"G0": 1, "G1-mean": 1},
    ),
}


@pytest.fixture(params=SYSTEMS)
def system(request):
    return SYSTEMS[request.param]()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("ka %1$s mi {n} to", "sun {n} cat %1$s red"),
        ("ka https://example.org/red-house mi", "cat https://example.org/red-house red"),
        ("<!--x--><p>ka <b>mi</b> to &amp; su</p>", "<!--x--><p>big &amp; sun <b>cat</b> red</p>"),
        (
            "<g1>ka mi</g1> to <g2>su <g3>ne</g3></g2>",
            "<g2><g3>old</g3> big</g2> sun <g1>cat red</g1>",
        ),
        ("ka <x1/> mi `to` su", "big `to` cat <x1/> red"),
        ("*ka mi* [to](a.html) su", "big [sun](a.html) *cat red*"),
        ("&quot;ka mi&quot; to", "sun &quot;cat red&quot;"),
        ("👍🏽 ka mi 👨\u200d👩\u200d👧 🇩🇪", "👍🏽 cat red 👨\u200d👩\u200d👧 🇩🇪"),
        ("ka™ mi to", "sun cat red™"),
        ("%s: ka mi", "%s: cat red"),
        ("<td>ka mi</td><td>to su</td>", "<td>cat red</td><td>big sun</td>"),
        ("k&#97; mi", "cat red"),
    ],
)
def test_spans_follow_their_words(system, source, expected):
    (best,) = system.find_best_candidates([source])
    assert (best.text, best.warnings) == (expected, ())


def test_candidate_with_added_placeholder_is_dropped():
    memorizing = create_lexicon_model({"mi": "%s"})
    assert create_system([memorizing], beam=1).translate(["ka mi"]) == ["%s red"]
    system = create_system([memorizing], [create_lexicon_model()], weights={"G0": 1}, beam=1)
    assert system.translate(["ka mi"]) == ["cat red"]


@pytest.mark.parametrize("point", ["<br>", "<x1/>", "\\n", "&nbsp;", " 😀 "])
def test_point_stays_between_its_words(point):
    system = create_lexicon_system(backwards=False)
    assert system.translate([f"ka mi{point}to su"]) == [f"red cat{point}sun big"]


@pytest.mark.parametrize(
    "line", ["%s", " {a}: %d%% <br/> ", "https://example.org 👍🏽", "`ka` 12:30"]
)
def test_line_of_spans_is_copied(line):
    assert create_lexicon_system().translate([line]) == [line]


@pytest.mark.parametrize("override", ["thing", "X X", ""])
def test_mistranslated_duplicated_or_dropped_token_is_recovered(override):
    system = create_lexicon_system({"X": override}, backwards=False)
    assert system.translate(["ka mi {a} to", "{a} ka"]) == ["red cat {a} sun", "{a} red"]


def test_missing_letter_token_is_retried_as_noun():
    overrides = {"X": "sea owl ice", "ball": "thing"}
    system = create_lexicon_system(overrides, languages=("en", "de"))
    assert system.translate(["ka <b>{a} mi</b> to"]) == ["sun <b>cat {a}</b> red"]


def test_tag_never_splits_identifier():
    assert create_lexicon_system({"mi": "max_size"}).translate(["ka *mi* to"]) == [
        "sun *max_size* red"
    ]


def test_two_terms_are_decoded():
    terms = Glossary([("ra", "hound"), ("ka", "red")])
    assert create_lexicon_system().translate(["ka ra"], glossary=terms) == ["hound red"]


def test_positional_placeholders_keep_order_with_warning():
    (best,) = create_lexicon_system().find_best_candidates(["%d ka %s mi"])
    assert re.findall("%.", best.text) == ["%d", "%s"]
    (warning,) = best.warnings
    assert warning.code == "placeholder" and "source order" in warning.message


def test_named_percent_placeholder_may_move():
    (best,) = create_lexicon_system().find_best_candidates(["%PATH% ka %s mi"])
    assert (best.text, best.warnings) == ("cat %s red %PATH%", ())


def test_generated_percent_sign_is_escaped():
    (text,) = create_lexicon_system({"mi": "%"}).translate(["ka mi %s"])
    assert text % "it" == "it % red"


@pytest.mark.parametrize(
    ("span", "symbol"),
    [("https://a.org/a%20b", "%"), ("https://a.org/?a&b", "&"), ("`a % b`", "%"), ("%1", "%")],
)
def test_unreserved_character_is_not_escaped(span, symbol):
    assert create_lexicon_system({"mi": symbol}).translate([f"ka mi {span}"]) == [
        f"{span} {symbol} red"
    ]


def test_empty_entity_is_preserved():
    assert create_lexicon_system().translate(["&#1; ka mi"]) == ["&#1; cat red"]


@pytest.mark.parametrize(("before", "after"), [("😂", ""), ("<b>", "</b>")])
def test_many_spans_do_not_split_word(before, after):
    (text,) = create_lexicon_system().translate([before * 60 + "ka" + after * 60])
    assert text.replace(" ", "") == before * 60 + "red" + after * 60


def test_span_in_term_target_gives_no_warning():
    glossary = Glossary([("ra", "Acme™")])
    (best,) = create_lexicon_system().find_best_candidates(["ka ra ne"], glossary=glossary)
    assert (best.text, best.warnings) == ("old Acme™ red", ())


def test_terms_are_enforced(system):
    terms = Glossary([("ra", "hound"), ("mi to", "sunny tom"), ("su", "su")])
    sources = ["ka ra ne", "ka <b>mi to</b> ne", "su ka su", "ra", "ka ne"]
    expected = ["old hound red", "old <b>sunny tom</b> red", "su red su", "hound", "old red"]
    assert system.translate(sources, glossary=terms) == expected


def test_term_replaces_uncopied_translation():
    system = create_lexicon_system({"hound": "thing"})
    assert system.translate(["ka ra ne"], glossary=Glossary([("ra", "hound")])) == ["old hound red"]


def test_every_candidate_has_term():
    system, terms = create_lexicon_system(), Glossary([("ra", "hound")])
    (results,) = system.candidates(["ka ra ne"], 4, glossary=terms)
    texts = [candidate.text for candidate in results]
    assert len(set(texts)) == len(texts) > 1 and all("hound" in text for text in texts)
    assert texts[:1] == system.translate(["ka ra ne"], glossary=terms, beam=4)


def test_uppercase_is_restored(system):
    assert system.translate(["KA <b>MI</b> {name} TO"]) == ["SUN {name} <b>CAT</b> RED"]


def test_long_line_is_split_outside_spans():
    system = create_lexicon_system(backwards=False, max_source_length=8)
    source = " ".join(["<b>ka `a. B, c` mi to su ne ho ra yu po</b>"] * 9)
    expected = " ".join(["<b>red `a. B, c` cat sun big old sea dog run hat</b>"] * 9)
    assert system.translate([source]) == [expected]


def generate_markup(rng, depth=0):
    parts = []
    for _ in range(rng.randint(1, 4)):
        index = rng.randrange(10**6)
        spans = [f"<x{index}/>", f"{{v{index}}}", "%s", "%d", f"`c{index}`", "👍🏽", "&amp;"]
        if depth < 2 and rng.random() < 0.3:
            parts.append(f"<g{index}>{generate_markup(rng, depth + 1)}</g{index}>")
        else:
            parts.append(rng.choice([*WORDS, *spans, f"https://a.org/{index}", "ka. Mi"]))
    return " ".join(parts)


@pytest.mark.parametrize("right_to_left", [False, True])
@pytest.mark.parametrize("subwords", [False, True])
def test_random_model_preserves_every_span_and_term(right_to_left, subwords):
    model = create_random_model(right_to_left=right_to_left, subwords=subwords, length_ratio=1.0)
    system, terms, rng = create_system([model]), Glossary([("ra", "Köter")]), random.Random(1)
    sources = [generate_markup(rng) for _ in range(40)]
    texts = system.translate(sources, glossary=terms)
    spans = re.compile(r"<[^>]+>|\{\w+\}|`\w+`|👍🏽|&amp;|https://a\.org/\d+")
    for source, text in zip(sources, texts, strict=True):
        assert not Counter(spans.findall(source)) - Counter(spans.findall(text))
        assert re.findall("%[sd]", source) == re.findall("%[sd]", text)
        assert text.count("Köter") >= len(re.findall(r"\bra\b", source))
        if not subwords:  # which may write control characters
            assert get_tag_parents(text) == get_tag_parents(source)
    assert texts[:8] == [system.translate([source], glossary=terms)[0] for source in sources[:8]]


def get_tag_parents(text):
    tree = ElementTree.fromstring(f"<all>{text}</all>")
    return {child.tag: node.tag for node in tree.iter() for child in node if child.tag[0] == "g"}


def test_unsupported_letter_entities_are_copied():
    system = create_lexicon_system(languages=("en", "de"))
    assert system.translate(["ka &#26085;&#26412; mi"]) == ["cat 日本 red"]
