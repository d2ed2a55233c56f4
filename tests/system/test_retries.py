"""Lost values and incomplete translations, through generators with scripted outputs."""

import pytest

from antiphon.search.generator import Generation
from antiphon.system.constraints.vocabulary import Vocabulary
from antiphon.system.system import System
from antiphon.text.glossary import Glossary


class ScriptedGenerator:
    def __init__(self, outputs, languages):
        self.outputs, self.languages, self.sources = outputs, languages, []

    def generate(self, sources, options):
        self.sources += sources
        return [
            [Generation(text) for text in self.outputs[source][: options.beam_size]]
            for source in sources
        ]


def translate_first(outputs, languages=("ja", "en"), **options):
    """Translate the first key of `outputs`, and check that every key is decoded."""
    generator = ScriptedGenerator(outputs, languages)
    (best,) = System({"G": generator}).find_best_candidates(list(outputs)[:1], **options)
    assert set(generator.sources) == set(outputs)
    return best


@pytest.mark.parametrize(
    ("source", "wrong", "right"),
    [
        ("2500円です。", "It is 200,000 yen.", "It is 2,500 yen."),
        ("10円です。", "It is two yen.", "It is ten yen."),
        ("3万円です。", "It is 3 yen.", "It is 30,000 yen."),
        ("Pythonが好き。", "I like me.", "I like Python."),
    ],
)
def test_candidate_that_keeps_value_is_preferred(source, wrong, right):
    assert translate_first({source: [wrong, right]}).text == right


@pytest.mark.parametrize(
    ("source", "masked", "output", "expected"),
    [
        ("2500円です。", "47円です。", "It is 47 yen.", "It is 2500 yen."),
        ("3万円です。", "47円です。", "It is 47 yen.", "It is 30,000 yen."),
        ("2500円です。", "47円です。", "It is five yen.", "It is 2500 yen."),
        ("気温は-5度。", "気温は47度。", "It is 47 degrees.", "It is -5 degrees."),
        ("二十五歳だ。", "47歳だ。", "He is 47 years old.", "He is 25 years old."),
        ("10月です。", "Xです。", "It is X.", "It is October."),
        ("Windows Vistaです。", "Xです。", "It is X.", "It is Windows Vista."),
    ],
)
def test_lost_value_is_retried_as_placeholder(source, masked, output, expected):
    best = translate_first({source: ["It is 99 yen."], masked: [output]})
    assert (best.text, best.warnings) == (expected, ())


def test_lost_sign_is_retried():
    outputs = {"It is -5.": ["Es sind 5."], "It is 47.": ["Es sind 47."]}
    assert translate_first(outputs, ("en", "de")).text == "Es sind -5."


def test_copied_title_is_retried_in_sentence_case(monkeypatch):
    monkeypatch.setattr(Vocabulary, "is_frequent_word", lambda self, word: word != "siri")
    title, expected = "Always Send Siri Reports", "Siri-Berichte immer senden"
    outputs = {title: [title], "Always send Siri reports": [expected]}
    assert translate_first(outputs, ("en", "de")).text == expected


def test_function_word_label_does_not_apply_in_a_sentence():
    glossary, outputs = Glossary({"On": "Ein"}), {"It is on the bed.": ["Es ist auf dem Bett."]}
    best = translate_first(outputs, ("en", "de"), glossary=glossary)
    assert (best.text, best.warnings) == ("Es ist auf dem Bett.", ())
    assert glossary.find_matches("On") == [(0, 2, ("Ein",))]


def test_label_forced_into_a_sentence_is_flagged():
    outputs = {"It is close.": ["Está cerca."], "It is cerrar.": ["Está cerrar."]}
    best = translate_first(outputs, ("en", "es"), glossary=Glossary({"Close": "Cerrar"}))
    assert [warning.code for warning in best.warnings] == ["alignment"]


def test_number_gets_target_separators():
    outputs = {"It is 4,250.": ["Es sind 4,250."], "It is 47.": ["Es sind 47."]}
    assert translate_first(outputs, ("en", "de")).text == "Es sind 4.250."


def test_value_lost_by_retry_is_masked_too():
    outputs = {
        "12人と34人": ["12 and 5 people"],
        "12人と47人": ["9 and 47 people"],
        "38人と47人": ["38 and 47 people"],
    }
    assert translate_first(outputs).text == "12 and 34 people"


def test_omitted_value_is_inserted_with_warning():
    best = translate_first({"48歳です。": ["He is old."], "47歳です。": ["He is old."]})
    assert "48" in best.text
    assert any("omitted 48" in warning.message for warning in best.warnings)


FIRST = "If the tenant does not pay the rent on the first day of the month,"
SECOND = "the owner may end this agreement by written notice at any time."
FIRST_TARGET = "Si le locataire ne paie pas le loyer le premier jour du mois"
SECOND_TARGET = "propriétaire peut résilier ce contrat par écrit à tout moment."


@pytest.mark.parametrize(
    "incomplete", [f"{FIRST_TARGET}.", f"{FIRST_TARGET}, le {SECOND_TARGET[:-8]}"]
)
def test_incomplete_translation_is_replaced_by_its_clauses(incomplete):
    outputs = {
        f"{FIRST} {SECOND}": [incomplete],
        FIRST: [f"{FIRST_TARGET}."],
        SECOND: [f"Le {SECOND_TARGET}"],
    }
    best = translate_first(outputs, ("en", "fr"))
    assert (best.text, best.warnings) == (f"{FIRST_TARGET}, le {SECOND_TARGET}", ())


def test_complete_candidate_needs_no_retry():
    complete = f"{FIRST_TARGET}, le {SECOND_TARGET}"
    outputs = {f"{FIRST} {SECOND}": [f"{FIRST_TARGET}.", complete]}
    assert translate_first(outputs, ("en", "fr")).text == complete


def test_forbidden_term_widens_beam():
    outputs = {"Your history": ["Ihre Historie", "Ihr Verlauf"]}
    glossary = Glossary(forbidden={"history": "Historie"})
    assert translate_first(outputs, ("en", "de"), glossary=glossary, beam=1).text == "Ihr Verlauf"


def test_compound_is_not_term():
    outputs = {"For this session": ["Für diese Sitzungsperiode", "Für diese Sitzung"]}
    glossary = Glossary({"session": "Sitzung"})
    assert translate_first(outputs, ("en", "de"), glossary=glossary).text == "Für diese Sitzung"


def test_compound_of_term_and_neighbor_is_kept():
    outputs = {"session data": ["Sitzungsdaten"]}
    glossary = Glossary({"session": "Sitzung"})
    assert translate_first(outputs, ("en", "de"), glossary=glossary).text == "Sitzungsdaten"


@pytest.mark.parametrize(
    ("source", "masked", "output", "expected"),
    [
        ("Don\\'t open it", "Don't open it", "Ne l'ouvrez pas", "Ne l\\'ouvrez pas"),
        ("Loading…", "Loading…", "Chargement...", "Chargement…"),
    ],
)
def test_source_spelling_is_restored(source, masked, output, expected):
    generator = ScriptedGenerator({masked: [output]}, ("en", "fr"))
    assert System({"G": generator}).translate([source]) == [expected]


@pytest.mark.parametrize(
    ("language", "source", "output", "expected"),
    [
        ("de", "It costs $1,299.50.", "Es kostet $1,299.50.", "Es kostet $1.299,50."),
        ("de", "Up 3.5% in version 2.1.", "Plus 3.5% in Version 2.1.", "Plus 3,5% in Version 2.1."),
        (
            "de",
            "You are 23rd in line.",
            "Sie sind 23rd in der Reihe.",
            "Sie sind 23. in der Reihe.",
        ),
        ("de", "You are 23rd.", "Sie sind 23rd.", "Sie sind 23."),
        ("fr", "You are 21st.", "Vous êtes 21st.", "Vous êtes 21e."),
        (
            "de",
            "It is on 5th Avenue.",
            "Es liegt an der 5th Avenue.",
            "Es liegt an der 5th Avenue.",
        ),
    ],
)
def test_copied_notation_is_converted(language, source, output, expected):
    best = translate_first({source: [output]}, ("en", language))
    assert (best.text, best.warnings) == (expected, ())


def test_ordinal_suffix_that_depends_on_gender_is_flagged():
    best = translate_first({"You are 1st.": ["Vous êtes 1st."]}, ("en", "fr"))
    assert [warning.code for warning in best.warnings] == ["untranslated"]


@pytest.mark.parametrize(
    ("label", "warning_count"), [("Quick Studies", 1), ("Quick Mozilla", 0), ("Name:", 0)]
)
def test_copied_label_of_common_words_is_flagged(monkeypatch, label, warning_count):
    monkeypatch.setattr(Vocabulary, "is_usually_lowercase", lambda self, word: word != "Mozilla")
    assert len(translate_first({label: [label]}, ("en", "de")).warnings) == warning_count


def test_retry_that_copies_the_sentence_is_discarded():
    copy = "Clear the Chronik now."
    outputs = {"Clear the history now.": ["Lösche die Geschichte jetzt."], copy: [copy]}
    best = translate_first(outputs, ("en", "de"), glossary=Glossary({"history": "Chronik"}))
    assert best.text.startswith("Lösche") and "Chronik" in best.text


def test_copy_does_not_win_by_avoiding_a_forbidden_term():
    source = "Clear the history now."
    outputs = {source: ["Lösche die Geschichte jetzt.", source, "Lösche den Verlauf jetzt."]}
    best = translate_first(
        outputs, ("en", "de"), glossary=Glossary({}, forbidden={"history": "Geschichte"})
    )
    assert best.text == "Lösche den Verlauf jetzt."
