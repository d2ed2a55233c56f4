"""Measure the peak memory per byte of dense synthetic documents, with a dictionary as the model.

python benchmarks/document_memory.py [--bytes N] [CASE...]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from antiphon.documents import translate_file

# The suffix of each case, and the text that is repeated with a different number each time.
CASES = {
    "html-paragraphs": (".html", "<p>Red <b>item</b> {}.</p>\n"),
    "html-cells": (".html", "<td>Red</td>"),
    "html-one-paragraph": (".html", "<b>Red</b> item. "),
    "html-no-tags": (".html", "Red item number {} is here. "),
    "html-unclosed-tags": (".html", "<b>Red"),
    "text": (".txt", "Red item {}.\n"),
    "markdown": (".md", "Red **item** {}.\n\n"),
    "srt": (".srt", "{}\n00:00:01,000 --> 00:00:02,000\nRed item.\n\n"),
    "po": (".po", 'msgid "Red item {}"\nmsgstr ""\n\n'),
    "webvtt": (".vtt", "00:01.000 --> 00:02.000\nRed item {}.\n\n"),
    "wmt": (".xml", '<seg id="{0}">Red item {0}.</seg>\n'),
    "xliff": (".xlf", '<trans-unit id="{0}"><source>Red item {0}</source></trans-unit>\n'),
    "json": (".json", '"k{0}": "Red item {0}",\n'),
    "yaml": (".yml", "k{0}: Red item {0}\n"),
    "android": (".xml", '<string name="k{0}">Red item {0}</string>\n'),
    "strings": (".strings", '"k{0}" = "Red item {0}";\n'),
    "properties": (".properties", "k{0}=Red item {0}\n"),
    "fluent": (".ftl", "k{0} = Red item {0}\n"),
    "csv": (".csv", "k{0},Red item {0},\n"),
    "xcstrings": (".xcstrings", '    "Red item {0}" : {{\n\n    }},\n'),
    "docx": (".docx", "<w:p><w:r><w:t>Red item {0}</w:t></w:r></w:p>"),
    "pptx": (".pptx", "<a:p><a:r><a:t>Red item {0}</a:t></a:r></a:p>"),
    "xlsx": (".xlsx", '<c t="inlineStr"><is><t>Red item {0}</t></is></c>'),
    "odt": (".odt", "<text:p>Red item {0}</text:p>"),
    "epub": (".epub", "<p>Red <b>item</b> {}.</p>\n"),
}
OOXML = "http://schemas.openxmlformats.org"
# The text before and after the repeated text.
ENVELOPES = {
    "webvtt": ("WEBVTT\n\n", ""),
    "wmt": ('<dataset><doc id="a"><src lang="en">', "</src></doc></dataset>"),
    "xliff": ('<xliff version="1.2"><file source-language="en"><body>', "</body></file></xliff>"),
    "json": ("{", '"last": "Red"}'),
    "android": ("<resources>", "</resources>"),
    "csv": ("key,en,de\n", ""),
    "xcstrings": ('{"sourceLanguage" : "en", "strings" : {\n', '"Red" : {}}}'),
    "docx": (f'<w:document xmlns:w="{OOXML}/wordprocessingml/2006/main">', "</w:document>"),
    "pptx": (f'<presentation xmlns:a="{OOXML}/drawingml/2006/main">', "</presentation>"),
    "xlsx": (f'<worksheet xmlns="{OOXML}/spreadsheetml/2006/main">', "</worksheet>"),
    "odt": ('<text xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0">', "</text>"),
    "epub": ("<html><body>", "</body></html>"),
}
RELATIONSHIPS = '<a><Relationship Type="/officeDocument" Target="{}"/></a>'.format
# The parts of an archive besides content.xml, which has the repeated text.
OTHER_PARTS = {
    "docx": {"_rels/.rels": RELATIONSHIPS("content.xml")},
    "pptx": {"_rels/.rels": RELATIONSHIPS("content.xml")},
    "xlsx": {"_rels/.rels": RELATIONSHIPS("book.xml"), "book.xml": "<workbook/>"},
    "odt": {},
    "epub": {
        "META-INF/container.xml": '<container><rootfile full-path="book.opf"/></container>',
        "book.opf": '<package><manifest><item href="content.xml" media-type="text/html"/>'
        "</manifest></package>",
    },
}


def translate_sentences(sentences: list[str]) -> list[str]:
    return [sentence.replace("Red", "Rötlich") for sentence in sentences]


def get_peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def measure_case(name: str, byte_count: int) -> None:
    suffix, template = CASES[name]
    header, footer = ENVELOPES.get(name, ("", ""))
    with tempfile.TemporaryDirectory() as directory:
        # The small file loads all modules and tables, which do not depend on the size.
        for size in (1000, byte_count):
            path, numbers = Path(directory, f"{size}{suffix}"), count(1)
            with path.open("wb") as file:
                file.write(header.encode())
                while file.tell() < size:
                    file.write(template.format(next(numbers)).encode())
                file.write(footer.encode())
            if name in OTHER_PARTS:
                content_path = path.rename(path.with_suffix(".xml"))
                with ZipFile(path, "w", ZIP_DEFLATED) as archive:
                    archive.write(content_path, "content.xml")
                    for part in OTHER_PARTS[name].items():
                        archive.writestr(*part)
            start_bytes, start_seconds = get_peak_bytes(), time.process_time()
            translate_file(path, path.with_stem(f"{size}.de"), translate_sentences, ("en", "de"))
    ratio, seconds = (get_peak_bytes() - start_bytes) / size, time.process_time() - start_seconds
    print(f"{name}: {ratio:.0f} bytes per byte, {seconds:.1f} CPU seconds")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=list(CASES))
    parser.add_argument("--bytes", type=int, default=2_000_000)
    arguments = parser.parse_args()
    if len(arguments.cases) == 1:
        return measure_case(arguments.cases[0], arguments.bytes)
    for name in arguments.cases or CASES:
        command = [sys.executable, __file__, name, "--bytes", str(arguments.bytes)]
        subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
