"""Chatter and refusals are removed from replies, and translations that resemble them are not."""

import pytest

from antiphon.generators.replies import extract_translation

SOURCE, TARGET = "The house is small.", "Das Haus ist klein."


@pytest.mark.parametrize(
    "reply",
    [
        "{}",
        "  {}\n\n",
        '"{}"',
        "„{}“",
        "**{}**",
        "German: {}",
        "Deutsch: {}",
        "**Translation:** {}",
        'Here is the German translation: "{}"',
        "Sure! Here's the translation:\n\n{}\n\nLet me know if you need anything else!",
        "Certainly!\n{}",
        "Sure, I can translate that for you.\n\n{}",
        "Hier ist die Übersetzung:\n{}",
        "```text\n{}\n```",
        "<think>\nIt says: small.\n</think>\n\n{}",
        "English: The house is small.\nGerman: {}",
        "The house is small.\n\n{}",
        'The German translation of "The house is small." is "{}"',
        "{}\nEnglish: The car is red.",
        "{} (Note: klein can also mean little.)",
        "{} Let me know if you need more help.",
        "Das Haus\nist klein.",
    ],
)
def test_chatter_is_removed(reply):
    assert extract_translation(reply.format(TARGET), SOURCE, ("en", "de")) == TARGET


@pytest.mark.parametrize(
    ("reply", "source", "languages"),
    [
        ("", SOURCE, "en de"),
        ("<think>The user wants", SOURCE, "en de"),
        ("Here is the translation:", SOURCE, "en de"),
        ("I'm sorry, but I can't assist with that.", SOURCE, "en de"),
        ("I cannot translate this text.", "It does not work.", "en de"),
        ("Sorry, I can't do that.", SOURCE, "en ja"),
        ("As an AI, I must decline.", SOURCE, "en de"),
        ("Es tut mir leid, aber ich kann das nicht übersetzen.", SOURCE, "en de"),
        ("申し訳ありませんが、翻訳できません。", SOURCE, "en ja"),
        ("I'm sorry, but I can't help with that request.", TARGET, "de en"),
        ("I cannot translate this text.", "Das ist nicht gut.", "de en"),
        ("Could you please provide the text that you would like me to work on?", SOURCE, "en de"),
        ("Das ist eine gute Frage. " * 9, "Why?", "en de"),
    ],
)
def test_reply_without_translation_is_rejected(reply, source, languages):
    assert extract_translation(reply, source, tuple(languages.split())) is None


@pytest.mark.parametrize(
    ("source", "translation", "languages"),
    [
        ("Natürlich!", "Sure!", "de en"),
        ("Hier ist die Übersetzung:", "Here is the translation:", "de en"),
        ("Übersetzung: fertig", "Translation: done", "de en"),
        ("Hinweis: Die Tür ist zu.", "Note: The door is closed.", "de en"),
        ("Leider kann ich dabei nicht helfen.", "I'm sorry, I can't help with that.", "de en"),
        ("それは翻訳できません。", "I can't translate that.", "ja en"),
        ("I can't help you.", "Ich kann dir nicht helfen.", "en de"),
        ("「はい」", '"Yes"', "ja en"),
        ("翻訳者はだめだと言った。", "Der Übersetzer sagte: Nein.", "ja de"),
        ("Lies es oder geh.", "Read it. Alternatively, leave.", "de en"),
        ("A oder B", '"A" or "B"', "de en"),
        ("Weiter (wörtlich gemeint)", "Onward (literally)", "de en"),
        ("Manchester United, Crystal Palace, Queens Park Rangers",) * 2 + ("en de",),
    ],
)
def test_translation_is_kept(source, translation, languages):
    assert extract_translation(translation, source, tuple(languages.split())) == translation


@pytest.mark.parametrize("comment", ["Note: it is a name.", "English: Paris"])
def test_copied_name_is_kept_without_comment(comment):
    assert extract_translation(f"Berlin\n\n{comment}", "Berlin", ("en", "de")) == "Berlin"
