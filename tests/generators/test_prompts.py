"""What a prompt contains, from the command line to the request."""

import polib
import pytest
from mock_endpoint import create_completion

from antiphon import AnnotatedText, Glossary, TranslationMemory, load
from antiphon.generators.presets import select_prompt
from antiphon.search.generator import Hints


def render_prompt(model_name, languages, source="Hi", requested=None, hints=None):
    prompt = select_prompt(requested, model_name, languages, supports_chat=True)
    return prompt.render_text(source, hints or Hints(), languages), prompt.is_chat


@pytest.mark.parametrize(
    ("model_name", "expected", "is_chat"),
    [
        (
            "haoranxu/ALMA-13B-R",
            "Translate this from English to Chinese:\nEnglish: Hi\nChinese:",
            False,
        ),
        (
            "X-ALMA-13B-Group6/",
            "Translate this from English to Chinese:\nEnglish: Hi\nChinese:",
            True,
        ),
        (
            "GemmaX2-28-2B-v0.1",
            "Translate this from English to Chinese:\nEnglish: Hi\nChinese:",
            False,
        ),
        (
            "TowerInstruct-7B",
            "Translate the following text from English into Chinese.\nEnglish: Hi\nChinese:",
            True,
        ),
        ("tencent/Hunyuan-MT-7B", "把下面的文本翻译成中文，不要额外解释。\n\nHi", True),
        ("Seed-X-PPO-7B", "Translate the following English sentence into Chinese:\nHi <zh>", False),
        (
            "alma/Dalmatian-7B",
            "Translate this English text into Chinese. Reply with the translation only.\n\nHi",
            True,
        ),
    ],
)
def test_preset_is_selected_by_model_name(model_name, expected, is_chat):
    assert render_prompt(model_name, ("en", "zh")) == (expected, is_chat)


def test_template_fields_are_filled_once():
    template = r"{target_language}\n{hints}{source}"
    text, _ = render_prompt("", ("en", "zh-TW"), "{hints} \\1", template, Hints(context="{source}"))
    assert text == "Traditional Chinese\nContext (do not translate): {source}\n\n{hints} \\1"


def test_prompt_has_terms_examples_placeholders_and_context(server, import_endpoint):
    server.create_response = lambda _: create_completion("Öffnen Sie jetzt die Akte X.")
    system = load(import_endpoint(languages=("en", "de")))
    memory = TranslationMemory(
        {"Open the old file now.": "Öffnen Sie jetzt die alte Akte.", "Bye": "Ade"}
    )
    glossary = Glossary({"file": "Akte", "dog": "Hund"})
    source = AnnotatedText("Open the file %s now.", "A legal\narchive")
    translations = system.translate([source], glossary=glossary, memory=memory)
    assert translations == ["Öffnen Sie jetzt die Akte %s."]
    assert [request.prompt for request in server.requests] == [
        "Context (do not translate): A legal archive\n"
        "Approved translations of similar sentences:\n"
        "English: Open the old file now.\nGerman: Öffnen Sie jetzt die alte Akte.\n"
        'Translate these terms as shown:\n"file" -> "Akte"\n'
        "Copy these placeholders unchanged: X\n\n"
        "Translate this English text into German. Reply with the translation only.\n\n"
        "Open the file X now."
    ]


def test_equal_messages_are_translated_in_their_own_contexts(
    antiphon, server, import_endpoint, tmp_path
):
    replies = {"verb": "Öffnen", "a shop's status": "Geöffnet", "": "Offen"}
    server.create_response = lambda request: create_completion(
        next(reply for context, reply in replies.items() if context in request.prompt)
    )
    (tmp_path / "in.po").write_text(
        'msgid "Open"\nmsgstr ""\n\nmsgctxt "verb"\nmsgid "Open"\nmsgstr ""\n\n'
        '#. a shop\'s status\nmsgctxt "label"\nmsgid "Open"\nmsgstr ""\n'
    )
    files = "--input", tmp_path / "in.po", "--output", tmp_path / "out.po"
    result = antiphon("translate", import_endpoint(languages=("en", "de")), *files)
    assert result.code == 0, result.err
    translations = [entry.msgstr for entry in polib.pofile(tmp_path / "out.po")]
    assert translations == ["Offen", "Öffnen", "Geöffnet"]
