"""A format that is added with one class and one registry entry gets the whole pipeline."""

import io
import subprocess
import sys
import types
import zipfile

import pytest
from documents.translators import create_scripted_translator, translate_to_uppercase

from antiphon.documents import DocumentFormat, FormatSpec, Segment, translate_file
from antiphon.documents.formats import registry
from antiphon.documents.formats.text_format import TextFormat
from antiphon.text.translation_memory import TranslationMemory

LANGUAGES = ("en", "de")


def parse_pairs(text):
    return dict(line.split("=", 1) for line in text.splitlines())


class KeyValueFormat(TextFormat):
    def extract_segments(self, text):
        self.targets = {}
        if target_file := self.context.target_file:
            self.targets = parse_pairs(self.decode_text(target_file.data, target_file.name))
        for key, value in parse_pairs(text).items():
            yield Segment(key, [value], [self.targets[key]] if key in self.targets else None)

    def merge_text(self, translations):
        values = self.targets | {key: item.text for key, item in translations.items()}
        return "".join(f"{key}={value}\n" for key, value in values.items())


class ZipFormat(DocumentFormat):
    def extract(self, data):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return [Segment(name, [archive.read(name).decode()]) for name in archive.namelist()]

    def merge(self, translations):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name, translation in translations.items():
                archive.writestr(name, translation.text)
        return buffer.getvalue()


@pytest.fixture(autouse=True)
def registered_formats(monkeypatch):
    module = types.ModuleType("example_formats")
    module.KeyValueFormat, module.ZipFormat = KeyValueFormat, ZipFormat
    monkeypatch.setitem(sys.modules, module.__name__, module)
    specs = [
        FormatSpec("pairs", "example_formats:KeyValueFormat", (".pairs",), updates_target=True),
        FormatSpec("zip", "example_formats:ZipFormat", (".zip", ".xml"), signature=rb"\APK"),
    ]
    monkeypatch.setattr(registry, "FORMATS", registry.FORMATS + specs)


def test_binary_format_gets_fragment_fallback(tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("part", "Hi %s")
    translate = create_scripted_translator("Hallo", "Hallo")
    result = translate_file(tmp_path / "in.zip", tmp_path / "out.zip", translate, LANGUAGES)
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        assert archive.read("part") == b"Hallo %s"
    assert "check segment 'part'" in result.warnings[0]


def test_catalog_fills_only_keys_missing_from_target_file(tmp_path):
    (source := tmp_path / "en.pairs").write_text("a=Yes\nb=No\nc=Maybe\n")
    (target := tmp_path / "de.pairs").write_text("a=Ja\n")
    memory = TranslationMemory([("No", "Nein")])
    result = translate_file(source, target, translate_to_uppercase, LANGUAGES, memory=memory)
    assert target.read_text() == "a=Ja\nb=Nein\nc=MAYBE\n"
    assert result.summary.endswith("1 already translated, 1 from the memory, 1 by machine.")


@pytest.mark.parametrize(("data", "expected"), [(b"PK\x03\x04", "zip"), (b"<dataset/>", "wmt")])
def test_signature_selects_among_formats_with_one_suffix(data, expected):
    assert registry.detect_format(".xml", data).name == expected


@pytest.mark.parametrize(
    ("path", "format", "expected"),
    [
        ("de.PO.gz", None, True),
        ("app.pot", None, False),
        ("a.txt", "xlf", True),
        ("a.po", "md", False),
        ("xliff", None, False),
    ],
)
def test_is_bilingual(path, format, expected):
    assert registry.is_bilingual(path, format) == expected


def test_only_the_used_format_is_imported():
    program = (
        "import sys; from antiphon.documents import translate_text;"
        "translate_text('', 'srt', list, ('en', 'de')); print(*sys.modules)"
    )
    modules = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "antiphon.documents.formats.subtitles.srt" in modules
    assert not modules & {"antiphon.documents.formats.po", "antiphon.system", "pyromark", "torch"}
