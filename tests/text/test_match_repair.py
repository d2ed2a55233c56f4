import random

import pytest
from rapidfuzz.distance import Indel

from antiphon.errors import AntiphonError
from antiphon.text.translation_memory import TranslationMemory

ENTRIES = {
    "Your history has been deleted.": "Ihre Chronik wurde gelöscht.",
    "Cancel": "Abbrechen",
    "Try again": "Erneut versuchen",
    "You have 5 new messages": "Sie haben 5 neue Mitteilungen",
    "Page 2 of 30": "Von 30 Seiten die 2",
    "_Save file": "Datei _speichern",
    "<i>Close</i>": "<i>Schließen</i>",
}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Your history has been deleted", "Ihre Chronik wurde gelöscht"),
        ("Your history has been deleted!", "Ihre Chronik wurde gelöscht!"),
        ("Try Again", "Erneut versuchen"),
        ("CANCEL", "ABBRECHEN"),
        ("Cancel…", "Abbrechen…"),
        (" Cancel: ", " Abbrechen: "),
        ("_Cancel", "_Abbrechen"),
        ("Try a&gain...", "&Erneut versuchen..."),
        ("Save file", "Datei speichern"),
        ("You have 6 new messages", "Sie haben 6 neue Mitteilungen"),
        ("Page 30 of 45", "Von 45 Seiten die 30"),
        ("<b>Cancel</b>", "<b>Abbrechen</b>"),
        ('<a href="x">Close</a>', '<a href="x">Schließen</a>'),
        ("cancel", None),
        ("Cancel?", None),
        ("Try <b>again</b>", None),
        ("You have 1 new messages", None),
        ("You have 2.5 new messages", None),
        ("You have 12000 new messages", None),
        ("You have %d new messages", None),
    ],
)
@pytest.mark.parametrize("languages", [("en", "de"), ("en-US", "de_DE")])
def test_repair(languages, source, expected):
    assert TranslationMemory(ENTRIES, languages).get(source) == expected


@pytest.mark.parametrize(
    ("languages", "entry", "source", "expected"),
    [
        ("en ru", ("5 files", "5 файлов"), "7 files", "7 файлов"),
        ("en ru", ("5 files", "5 файлов"), "22 files", None),
        ("en de", ("5 files", "Fünf Dateien"), "6 files", None),
        ("en de", ("5 miles", "8 km (5 Meilen)"), "6 miles", None),
        ("en de", ("5 of 5", "5 von 5"), "4 of 5", None),
        ("de en", ("Ein 7 Tage Test", "A 7 day test"), "Ein 8 Tage Test", None),
        ("en tr", ("Ends at 5", "5'te biter"), "Ends at 6", None),
        ("ja en", ("5件の通知", "5 alerts"), "12件の通知", "12 alerts"),
        ("en ja", ("5 items", "5つの項目"), "15 items", None),
        ("en ja", ("Open file", "ファイルを開く"), "_Open file...", "ファイルを開く(_O)..."),
        ("en ja", ("It is done.", "完了しました。"), "It is done!", "完了しました！"),
        ("en fr", ("File name", "Nom du fichier"), "File name:", "Nom du fichier\xa0:"),
        ("en es", ("It is done.", "Está terminado."), "It is done!", None),
        ("en de", ("Files and so on.", "Dateien usw."), "Files and so on", None),
        ("en de", ("No", "Nein"), "No.", None),
        ("en de", ("Who", "Wer"), "WHO", None),
        ("en de", ("may", "dürfen"), "May", None),
        ("en de", ("Open windows now", "Fenster öffnen"), "Open Windows now", None),
        ("en de", ("Delete $FILE", "$file löschen"), "DELETE $FILE", None),
        ("en de", ("Username", "Benutzername"), "User_Name", None),
        ("en tr", ("Cancel", "iptal"), "CANCEL", "İPTAL"),
        ("de en", ("Ich sehe sie", "I see her"), "Ich sehe Sie", None),
    ],
)
def test_repair_follows_the_languages(languages, entry, source, expected):
    assert TranslationMemory([entry], tuple(languages.split())).get(source) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [("Cancel…", "Annuler…"), ("Cancel:", None), ("Cancel!", None), ("OPEN FILE", None)],
)
def test_repair_without_languages_must_hold_in_any(source, expected):
    assert TranslationMemory({"Cancel": "Annuler", "Open file": "Ouvrir"}).get(source) == expected


def test_entries_that_disagree_are_not_repaired():
    memory = TranslationMemory({"Polish": "Polnisch", "polish": "polieren"})
    assert memory.get("POLISH") is None


def test_near_matches_equal_an_exhaustive_search():
    rng = random.Random(1)
    texts = ["".join(rng.choices("abc", k=rng.randint(1, 14))) for _ in range(400)]
    memory = TranslationMemory({text: text.upper() for text in texts[:350]})
    for query in texts[350:]:
        scores = [Indel.normalized_similarity(query, text) for text in set(texts[:350])]
        matches = memory.find_near_matches(query, limit=400, min_similarity=0.71)
        assert [match.similarity for match in matches] == pytest.approx(
            sorted((score for score in scores if score >= 0.71), reverse=True)
        )
        assert all(match.target == match.source.upper() for match in matches)


def test_near_matches_exclude_internal_keys():
    memory = TranslationMemory({"menu\x04Open the file": "a", "Open the file": "b"})
    assert [match[:2] for match in memory.find_near_matches("Open the files")] == [
        ("Open the file", "b")
    ]
    with pytest.raises(AntiphonError, match="min_similarity"):
        memory.find_near_matches("Open", min_similarity=75)
