"""Layout, spelling variants, attached marks, identifiers and glossary matching."""

from dataclasses import replace

import pytest
from lexicons import create_lexicon_model, create_lexicon_system, create_system

from antiphon.errors import AntiphonError
from antiphon.text.glossary import Glossary
from antiphon.text.identifiers import compile_protected_patterns


@pytest.fixture(scope="module")
def system():
    return create_lexicon_system(backwards=False)


@pytest.mark.parametrize(
    "template",
    [
        "{}\t{}",
        "    {} {} ",
        "{}\n{}\r\n",
        "\t{}\n\n  - {}",
        "- [ ] {} | {}",
        "{}|*.txt|{}|*.*",
        "{} (*.png *.jpg);;{} (*)",
        "*** {} {} ***",
        "• {} {} *",
    ],
)
def test_layout_is_preserved(system, template):
    assert system.translate([template.format("ka", "mi")]) == [template.format("red", "cat")]


def test_wrapped_sentence_is_one_segment(system):
    (segment,) = system.preprocessor.split_segments("ka mi to\nsu ne", None)
    assert segment.text == "ka mi to su ne"
    assert system.translate([segment.source]) == ["red cat sun\nbig old"]


@pytest.mark.parametrize(
    "span",
    [
        *["10³", "2⁸", "10⁻⁶", "m²", "H₂O", "1½", "25℃", "①", "1,000²"],
        *["10<sup>3</sup>", "H<sub>2</sub>O", "m<g1>2</g1>", "1<sup>st</sup>"],
        *["$t(nav.save)", "@:common.terms", ":attribute", "[name]", "[[name]]", "__name__"],
        *["userName", "max_retries", "get_name()", "#house", "@name", "Ctrl+Shift+S", "$1"],
        *["MMMM d, yyyy", "dd/MM/yy HH:mm", "h:mm a", "*.tar.gz", "[3]", '\\"%s\\"'],
        "می\u200cخواهم",
    ],
)
def test_span_moves_as_one_word(span):
    system = create_lexicon_system({"10": "thing", "25": "thing"}, languages=("en", "de"))
    assert system.translate([f"ka {span} mi"]) == [f"cat {span} red"]


@pytest.mark.parametrize("mark", ["¹", "[5][6]", "<sup>1</sup>", "†", "[citation needed]"])
def test_footnote_mark_follows_its_word(mark):
    assert create_lexicon_system().translate([f"ka{mark} mi to"]) == [f"sun cat red{mark}"]


@pytest.mark.parametrize("mark", ["[12][13]", "²", '<sup><a href="#n">4</a></sup>'])
def test_mark_after_period_ends_sentence(system, mark):
    segments = system.preprocessor.split_segments(f"He died.{mark} She lived.", None)
    assert [segment.text for segment in segments] == ["He died.", "She lived."]


def test_adjacent_elements_are_translated_separately(system):
    assert system.translate(["<i>ka</i><i>mi</i><b>to</b>"]) == ["<i>red</i><i>cat</i><b>sun</b>"]


def test_tag_around_initial_stays_around_initial(system):
    assert system.translate(["<b>k</b>a mi"]) == ["<b>r</b>ed cat"]


@pytest.mark.parametrize(
    "source",
    ["k\xada mi", "k\u200ba m\u2060i", "k&shy;a mi", "\u200eka mi\ufeff", "ｋａ\u3000ｍｉ"],
)
def test_spelling_variant_translates_as_clean_line(system, source):
    assert system.translate([source]) == ["red cat"]


def test_half_width_katakana_is_folded():
    assert create_lexicon_system({"テレビ": "thing"}).translate(["ﾃﾚﾋﾞ"]) == ["thing"]


def test_uppercase_words_are_read_in_normal_case():
    system = create_lexicon_system({"stop": "thing"})
    assert system.translate(["ka STOP MI to"]) == ["sun CAT THING red"]


def test_protected_pattern_is_copied(system):
    patterns = compile_protected_patterns([r"~\w+ \w+~", r"\bne\b", "z*"])
    protecting = replace(system, protected_patterns=patterns)
    assert protecting.translate(["ka ~mi to~ su ne"]) == ["red ~mi to~ big ne"]


def test_invalid_protected_pattern_raises():
    with pytest.raises(AntiphonError, match=r"'\(a' is not a valid regular expression"):
        compile_protected_patterns(["(a"])


def test_term_case_follows_position(system):
    glossary = Glossary([("Ra", "Hound"), ("su", "thing")])
    sources = ["ka ra ne", "Ra", "Su", "SU"]
    expected = ["red hound old", "Hound", "Thing", "THING"]
    assert system.translate(sources, glossary=glossary) == expected


def test_term_takes_precedence_over_identifier(system):
    assert system.translate(["ka myMi"], glossary=Glossary({"myMi": "hound"})) == ["red hound"]


def test_whole_string_term_applies_only_to_whole_line(system):
    glossary = Glossary(whole_string={"ra": "hound"})
    sources = ["ra", "<b>ra</b>", "ka ra", "ra %s", "ra\tka"]
    expected = ["hound", "<b>hound</b>", "red dog", "dog %s", "dog\tred"]
    assert system.translate(sources, glossary=glossary) == expected


def test_forbidden_term_is_avoided():
    models = [create_lexicon_model()], [create_lexicon_model({"ra": "hound"})]
    glossary = Glossary(forbidden={"ra": "dog"})
    assert create_system(*models, beam=1).translate(["ka ra"], glossary=glossary) == ["hound red"]


@pytest.mark.parametrize("glossary", [{"ra": "hound"}, "terms.csv"])
def test_glossary_of_wrong_type_raises(system, glossary):
    with pytest.raises(AntiphonError, match="glossary must be Glossary"):
        system.translate(["ra"], glossary=glossary)
