import pytest
from fixtures import generate_toy_pairs, save_random_model

from antiphon.corpus.reading import write_pairs
from antiphon.files import write_lines


@pytest.fixture
def example_directory(tmp_path, monkeypatch):
    """Change to a directory with the systems and input files that Python examples refer to."""
    monkeypatch.chdir(tmp_path)
    for languages in (("ja", "en"), ("en", "de")):
        directory = tmp_path / "runs" / "-".join(languages) / "system"
        save_random_model(directory, languages=languages, subwords=True)
    write_pairs("data/train", ("ja", "en"), generate_toy_pairs(200))
    write_lines("terms.csv", ["ja,en,de", "犬,dog,Hund"])
    write_lines("app.pot", ['msgid "Open %s"', 'msgstr ""'])
    write_lines("memory.tsv", ["en\tde", "Open the file\tDatei öffnen"])
    return tmp_path
