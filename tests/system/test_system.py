"""`System` on empty, long and looping lines, and its arguments and warnings."""

import pytest
from fixtures import create_random_model, generate_toy_pairs, save_random_model
from lexicons import create_lexicon_model, create_lexicon_system, create_system

from antiphon import AntiphonError, TranslationMemory


def test_empty_line_keeps_its_index():
    assert create_lexicon_system().translate(["ka", "", "mi"]) == ["red", "", "cat"]


@pytest.mark.parametrize("line", [" ", "-", "\u3000", "12:30"])
def test_line_without_words_is_copied(line):
    assert create_lexicon_system().translate([line]) == [line]


def test_lone_surrogate_error_names_sentence():
    with pytest.raises(AntiphonError, match=r"Sentence 2 has '\\ud83d'"):
        create_lexicon_system().translate(["ka", "mi \ud83d"])


@pytest.mark.parametrize("missing", [None, float("nan"), b"ka"])
def test_non_string_error_names_index(missing):
    with pytest.raises(AntiphonError, match=rf"sources\[1\] must be str, but got {missing!r}"):
        create_lexicon_system().translate(["ka", missing])


def test_sentences_of_line_are_translated_separately():
    system = create_system([create_random_model(subwords=True)], beam=2)
    sentences = ["Ka mi to.", "Su ne ho!", "Ra yu."]
    assert system.translate([" ".join(sentences)]) == [" ".join(system.translate(sentences))]


def test_translation_is_never_empty():
    model = create_random_model()
    model.network.output.bias[model.target_tokenizer.eos_id] += 20
    assert all(
        create_system([model], beam=12).translate([source for source, _ in generate_toy_pairs(10)])
    )


def test_long_line_is_translated_completely():
    long = "word " * 1500 + "END"
    system = create_lexicon_system(backwards=False)
    assert system.translate(["ka mi", long, "to"]) == ["red cat", long, "sun"]


def test_line_without_boundaries_is_translated():
    model = create_random_model(subwords=True, max_source_length=10, length_ratio=0.1)
    (text,) = create_system([model], beam=1).translate(["q" * 100])
    assert text and "q" * 100 not in text


def test_looping_candidate_is_dropped():
    looping, valid = create_lexicon_model({"ka": "red red red red red"}), create_lexicon_model()
    assert create_system([looping], [valid], beam=1).translate(["ka"]) == ["red"]


def test_loop_without_alternative_gets_warning(caplog):
    system = create_lexicon_system({"ka": "red red red red red"})
    sources = ["mi", "ka", "<p>mi</p><p>ka</p>"]
    nbest_firsts = [best for best, *_ in system.candidates(sources)]
    for results in (system.find_best_candidates(sources), nbest_firsts):
        codes = [[warning.code for warning in result.warnings] for result in results]
        assert codes == [[], ["repetition"], ["repetition"]]
    assert not caplog.records


@pytest.mark.parametrize("flags", [[], ["--nbest", 1], ["--document"]])
def test_cli_prints_warnings(antiphon, monkeypatch, flags):
    system = create_lexicon_system()
    monkeypatch.setattr("antiphon.system.serialization.load", lambda *_, **__: system)
    result = antiphon("translate", "unused", "--beam", 1, *flags, stdin="mi\n\n%d ka %s mi\n")
    assert not result.code and "source order" in result.err and "%d ka %s mi" in result.err


def test_memory_matches_bypass_generators():
    memory = TranslationMemory([("mi", "tomcat")])
    translations = create_lexicon_system().translate(["ka", "mi", "to"], memory=memory)
    assert translations == ["red", "tomcat", "sun"]


@pytest.mark.parametrize("method", ["translate", "find_best_candidates", "candidates"])
@pytest.mark.parametrize(
    "arguments",
    [
        {"sources": {"id": "ka"}},
        {"sources": "ka"},
        {"glossary": {"ka": "red"}},
        {"beam": "5"},
        {"beams": 5},
    ],
)
def test_invalid_argument_is_rejected_by_name(method, arguments):
    with pytest.raises(AntiphonError, match=next(iter(arguments))):
        getattr(create_lexicon_system(), method)(**{"sources": ["ka"]} | arguments)


def test_repeated_source_allows_repeated_translation():
    (best,) = create_lexicon_system().find_best_candidates(["no no no no"])
    assert best.text == "no no no no"
    assert "repetition" not in [warning.code for warning in best.warnings]


def test_cli_applies_glossary_to_lines_nbest_and_documents(antiphon, tmp_path):
    model, terms = save_random_model(tmp_path / "model"), tmp_path / "terms.csv"
    terms.write_text("source,target\nra,Köter\n", encoding="utf-8")
    command = ["translate", model, "--glossary", terms, "--precision", "float32"]
    first, empty, last = antiphon(*command, stdin="ka ra %s\n\nmi\n").lines
    assert "Köter" in first and first.count("%s") == 1 and not empty and "Köter" not in last
    assert all("Köter" in line for line in antiphon(*command, "--nbest", 3, stdin="ka ra\n").lines)
    page = antiphon(*command, "--document", "--format", "md", stdin="# ka ra\n").out
    assert page.startswith("# ") and "Köter" in page


@pytest.mark.parametrize("flags", [["--format", "md"], ["--document"]])
def test_cli_rejects_nbest_for_documents(antiphon, flags):
    result = antiphon("translate", "anywhere", "--nbest", 2, *flags)
    assert result.code and "--nbest cannot be combined with a document" in result.err


def test_cli_overwrites_only_bilingual_input(antiphon, tmp_path):
    command = ["translate", save_random_model(tmp_path / "model"), "--precision", "float32"]
    text, po_file = tmp_path / "a.txt", tmp_path / "a.po"
    text.write_text("ka,mi\n")
    for flags in (["--input", text], ["--input", text, "--document"], ["--glossary", text]):
        assert "would be overwritten" in antiphon(*command, *flags, "--output", text).err
    assert text.read_text() == "ka,mi\n"
    po_file.write_text('msgid "ka"\nmsgstr ""\n')
    assert not antiphon(*command, "--document", "--input", po_file, "--output", po_file).code
    assert 'msgid "ka"' in po_file.read_text() and "UTF-8" in po_file.read_text()
