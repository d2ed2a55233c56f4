"""`antiphon align` against fast_align: CPU time on one thread, memory and alignment error rate.

Both align the gold pairs together with CORPUS, which is first split into lower-case words like
the gold pairs. fast_align's time is that of its two directions with -d -o -v, and of atools.
"""

import argparse
import re
import tempfile
from collections.abc import Callable
from itertools import chain, islice
from pathlib import Path

from processes import ANTIPHON, measure_process

from antiphon.corpus.reading import read_pairs
from antiphon.files import open_text_output, read_lines


def create_segmenter(language: str) -> Callable[[str], list[str]]:
    if language == "zh":
        import rjieba

        return lambda text: " ".join(rjieba.cut(text)).split()
    if language == "ja":
        import ipadic
        import MeCab

        tagger = MeCab.Tagger(f"{ipadic.MECAB_ARGS} -Owakati")
        return lambda text: tagger.parse(text).split()
    return lambda text: re.findall(r"\w+(?:[-.,]\w+)*|'s\b|\S", text.replace("’", "'"))


def compute_aer(links: Path, gold: Path) -> float:
    """Och and Ney's AER. Gold links count from 1; i-j is sure and ipj is possible."""
    matches = total = 0
    for line, gold_line in zip(read_lines(links), read_lines(gold), strict=False):
        predicted = {(int(i) + 1, int(j) + 1) for i, j in re.findall(r"(\d+)-(\d+)", line)}
        sure, possible = (
            {(int(i), int(j)) for i, j in re.findall(rf"(\d+){separator}(\d+)", gold_line)}
            for separator in ("-", "[-p]")
        )
        matches += len(predicted & sure) + len(predicted & possible)
        total += len(predicted) + len(sure)
    return 100 * (1 - matches / total)


def write_corpus(options: argparse.Namespace, directory: Path) -> int:
    """Write the pairs as two files for Antiphon and as one for fast_align, and count them."""
    languages = options.source, options.target
    segmenters = [create_segmenter(language) for language in languages]
    pairs = islice(read_pairs(options.corpus, languages), 0, None, options.every)
    corpus_pairs = (
        [" ".join(split(side.lower())) for split, side in zip(segmenters, pair, strict=True)]
        for pair in pairs
    )
    gold = (line.split(" ||| ") for line in read_lines(options.gold_pairs))
    pair_count = 0
    with (
        open_text_output(directory / "source") as sources,
        open_text_output(directory / "target") as targets,
        open_text_output(directory / "both") as both,
    ):
        for source, target in chain(gold, filter(all, corpus_pairs)):
            print(source, file=sources)
            print(target, file=targets)
            print(source, "|||", target, file=both)
            pair_count += 1
    return pair_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--from", dest="source", required=True)
    parser.add_argument("--to", dest="target", required=True)
    parser.add_argument("--gold-pairs", type=Path, required=True, help="lines of source ||| target")
    parser.add_argument("--gold-links", type=Path, required=True)
    parser.add_argument("--programs", type=Path, required=True, help="holds fast_align and atools")
    parser.add_argument("--every", type=int, default=1, help="use every Nth pair of CORPUS")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        print(f"{write_corpus(options, directory):,} pairs")
        flags = "--from", options.source, "--to", options.target, "--text", "words", "--threads", 1
        for language in (options.source, options.target):
            (directory / f"tiny.{language}").write_text("a b\n")
        measure_process(*ANTIPHON, "align", directory / "tiny", *flags)  # Compiles the kernels.
        corpus = f"{directory}/source,{directory}/target"
        antiphon_usages = [
            measure_process(*ANTIPHON, "align", corpus, *flags, stdout=directory / "antiphon")
        ]

        peer = options.programs / "fast_align", "-i", directory / "both", "-d", "-o", "-v"
        merge = (
            "-i",
            directory / "forward",
            "-j",
            directory / "reverse",
            "-c",
            "grow-diag-final-and",
        )
        peer_usages = [
            measure_process(*peer, stdout=directory / "forward"),
            measure_process(*peer, "-r", stdout=directory / "reverse"),
            measure_process(options.programs / "atools", *merge, stdout=directory / "fast_align"),
        ]
        seconds = []
        for program, usages in (("antiphon", antiphon_usages), ("fast_align", peer_usages)):
            seconds.append(sum(usage.seconds for usage in usages))
            megabytes = max(usage.megabytes for usage in usages)
            print(
                f"{program:10} {seconds[-1]:7.1f} s {megabytes:6.0f} MB"
                f"  AER {compute_aer(directory / program, options.gold_links):.2f}"
            )
        print(f"{seconds[1] / seconds[0]:.1f} times as fast")


if __name__ == "__main__":
    main()
