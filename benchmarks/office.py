"""Measure the CPU time and memory of translating a DOCX file, against its sentences as lines.

The document has 450 words a page and five sentences a paragraph. As Word does while one types,
each sentence is split over three runs. Some sentences also have a bold phrase.
"""

import argparse
import re
import tempfile
import time
from collections.abc import Callable
from itertools import batched
from pathlib import Path

import docx
from docx.oxml.ns import qn
from loky import ProcessPoolExecutor

import antiphon

WORDS_PER_PAGE, SENTENCES_PER_PARAGRAPH = 450, 5


def read_sentences(path: Path, page_count: int) -> list[str]:
    """Return distinct lines that end like sentences and fill `page_count` pages."""
    sentences, word_count = [], 0
    for line in dict.fromkeys(path.read_text("utf-8").splitlines()):
        is_sentence = line.endswith((".", "。")) and not line[0].islower()
        if is_sentence and len(words := line.split()) >= 6:
            sentences.append(" ".join(words))
            if (word_count := word_count + len(words)) >= page_count * WORDS_PER_PAGE:
                return sentences
    raise SystemExit(f"{path} has {word_count:,} usable words, too few for {page_count} pages.")


def write_document(path: Path, sentences: list[str], bold_interval: int) -> None:
    document = docx.Document()
    end = document.add_paragraph()  # `add_paragraph` takes linear time.
    for group in batched(enumerate(sentences, 1), SENTENCES_PER_PARAGRAPH, strict=False):
        paragraph = end.insert_paragraph_before()
        for sentence_number, sentence in group:
            words = sentence.split()
            chunks = " ".join(words[:3]) + " ", " ".join(words[3:5]), f" {' '.join(words[5:])} "
            runs = [paragraph.add_run(chunk) for chunk in chunks]
            runs[1].element.set(qn("w:rsidR"), f"{sentence_number:08X}")
            if bold_interval and sentence_number % bold_interval == 0:
                runs[1].bold = True
    document.save(str(path))


def measure_cpu_seconds(function: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def measure_overhead(path: Path) -> tuple[float, float]:
    """Return the CPU seconds and the process's peak MB, with a translator that costs nothing."""
    translate_file, output = antiphon.translate_file, path.with_name("output.docx")
    seconds = measure_cpu_seconds(
        translate_file, path, output, lambda texts: [f"A {text}" for text in texts], ("en", "de")
    )
    return seconds, int(
        re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    ) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="one sentence per line, with spaces")
    parser.add_argument("--system", help="omit it to measure only extraction and merging")
    parser.add_argument("--pages", type=int, default=300)
    parser.add_argument("--bold-interval", type=int, default=10, help="in sentences; 0 for none")
    options = parser.parse_args()
    sentences = read_sentences(options.text, options.pages)
    with tempfile.TemporaryDirectory() as directory:
        write_document(path := Path(directory, "input.docx"), sentences, options.bold_interval)
        print(f"{options.pages:,} pages, {len(sentences):,} sentences")
        if not options.system:
            with ProcessPoolExecutor(1) as executor:  # A new process has its own peak memory.
                seconds, peak_mb = executor.submit(measure_overhead, path).result()
            print(f"without a model: {seconds:.2f} s, {peak_mb:.0f} MB")
            return
        system = antiphon.load(options.system, threads=1)
        system.translate([f"<b>{sentences[0]}</b> again", *sentences[:20]])  # Compile the kernels.
        line_seconds = measure_cpu_seconds(system.translate, sentences)
        arguments = path, path.with_name("output.docx"), system.translate, system.languages
        seconds = measure_cpu_seconds(antiphon.translate_file, *arguments)
        ratio = seconds / line_seconds
        print(f"lines: {line_seconds:.1f} s; DOCX: {seconds:.1f} s; ratio {ratio:.2f}")


if __name__ == "__main__":
    main()
