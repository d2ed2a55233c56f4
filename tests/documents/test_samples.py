"""Round trips of real files, which are not in the repository.

ANTIPHON_SAMPLES names a directory with one subdirectory for each format, such as `docx/`.
"""

import os
import re
from io import BytesIO
from pathlib import Path
from zipfile import is_zipfile

import docx
import openpyxl
import pptx
import pytest
from documents.archives import read_parts
from documents.translators import split_at_spans, translate_to_uppercase

from antiphon.documents import Document, DocumentContext, get_format, translate_sentences
from antiphon.documents.passages import strip_tags

pytestmark = pytest.mark.slow
INDEPENDENT_READERS = {
    ".docx": docx.Document,
    ".pptx": pptx.Presentation,
    ".xlsx": openpyxl.load_workbook,
}


def list_samples():
    directory = os.environ.get("ANTIPHON_SAMPLES")
    paths = sorted(Path(directory).glob("*/*")) if directory else []
    return [pytest.param(path, id=f"{path.parent.name}/{path.name}") for path in paths]


def replace_vowel(sentences):
    return [
        "".join(part if index % 2 else part.replace("u", "o") for index, part in enumerate(parts))
        for parts in map(split_at_spans, sentences)
    ]


def extract_document(path, data):
    # With one language on both sides, language labels and plural forms do not change either.
    spec, languages = get_format(path.parent.name), ("en", "en")
    if label := re.search(rb'(?:"Language: |target-language="|trgLang=")([\w@-]+)', data):
        languages = ("en", label[1].decode())
    if label := re.search(rb'(?:source-language|srcLang)="([\w-]+)', data):
        languages = (label[1].decode(), languages[1])
    if spec.name == "wmt":
        languages = (re.search(rb'(?:<src |src|orig)lang="(?!any)(\w+)', data)[1].decode(), "de")
    return Document(data, spec, DocumentContext(path.name, languages))


@pytest.mark.parametrize("path", list_samples())
def test_identity_translation_reproduces_the_file(path):
    data = path.read_bytes()
    document = extract_document(path, data)
    result = document.merge(translate_sentences([document], list))
    output = result.data
    assert document.segments
    if is_zipfile(path):
        assert list(read_parts(output).items()) == list(read_parts(data).items())
    elif document.spec.name == "wmt":  # The output is a submission, which has another structure.
        assert set(re.findall(rb"<seg .*?</seg>", output)) == set(
            re.findall(rb"<seg .*?</seg>", data)
        )
    elif document.spec.is_bilingual and result.translations:
        # The translations are added to the file, so every input word must remain.
        output_words = iter(re.findall(rb"\w+", output))
        assert all(word in output_words for word in re.findall(rb"\w+", data))
    else:
        assert output == data


@pytest.mark.parametrize("path", list_samples())
def test_translated_file_can_be_extracted_again(path):
    document = extract_document(path, path.read_bytes())
    # In these formats, case is evidence for joining lines into one segment.
    uses_case = document.spec.name in ("text", "srt", "webvtt", "ass")
    translate = replace_vowel if uses_case else translate_to_uppercase
    output = document.merge(translate_sentences([document], translate)).data
    if document.spec.name == "wmt":
        pytest.skip("a submission is not a source file")
    segment_count = len(extract_document(path, output).segments)
    if document.spec.name == "text":  # Paragraphs are inferred from line widths, which change.
        assert len(output.split()) == len(path.read_bytes().split())
    else:
        assert segment_count == len(document.segments)


@pytest.mark.parametrize("path", [item for item in list_samples() if is_zipfile(item.values[0])])
def test_rewritten_archive_has_the_translated_text(path):
    document = extract_document(path, path.read_bytes())
    result = document.merge(translate_sentences([document], translate_to_uppercase))
    actual = [segment.source for segment in extract_document(path, result.data).segments]
    expected = [translation.target for translation in result.translations]
    assert [strip_tags(item).split() for item in actual] == [
        strip_tags(item).split() for item in expected
    ]
    if reader := INDEPENDENT_READERS.get(path.suffix):
        reader(BytesIO(result.data))
