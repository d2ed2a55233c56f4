"""N-gram estimation and queries against KenLM: CPU time, and the difference between models.

TEXT is tokenized and deduplicated. A model is estimated from a random half, and
the other half is scored. Every time is that of a whole process: start-up, loading and reading too.
"""

import argparse
import random
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from processes import ANTIPHON, ResourceUsage, measure_process, run_in_subprocess

from antiphon.corpus.ngrams import NgramModel
from antiphon.corpus.ngrams.levels import pack_keys
from antiphon.files import read_lines, write_lines
from antiphon.text.units import units

QUERY = """
import sys
from antiphon.corpus.ngrams import NgramModel
from antiphon.files import read_lines
print(NgramModel.load(sys.argv[1]).scores(read_lines("-")).sum())
"""


def write_halves(text: Path, directory: Path) -> None:
    lines = list(dict.fromkeys(" ".join(units(line)) for line in read_lines(text)))
    random.Random(0).shuffle(lines)
    for name, half in (("train", lines[0::2]), ("test", lines[1::2])):
        write_lines(directory / name, half)
        print(f"{name}: {len(half):,} lines, {sum(len(line.split()) for line in half):,} tokens")


def compare_and_save(directory: Path) -> None:
    """Print the largest difference between the two ARPA files, over all their numbers."""
    antiphon, kenlm = (
        NgramModel.read_arpa(directory / f"{name}.arpa") for name in ("antiphon", "kenlm")
    )
    antiphon.save(directory)
    words = indices = antiphon.vocabulary.index.find_ids(kenlm.vocabulary.index.keys)
    max_difference = 0.0
    for level, other in zip(antiphon.levels, kenlm.levels, strict=True):
        if level is not antiphon.levels[0]:
            keys = other.index.keys
            indices = level.index.find_ids(pack_keys(indices[keys >> 32], words[keys & 0xFFFFFFFF]))
        if level.index.size != len(indices) or (indices < 0).any():
            sys.exit("The models have different n-grams.")
        differences = [level.log_probabilities[indices] - other.log_probabilities]
        if len(level.backoffs):
            differences.append(level.backoffs[indices] - other.backoffs)
        max_difference = max(max_difference, np.abs(differences).max())
    ngram_count = sum(level.index.size for level in antiphon.levels)
    print(f"{ngram_count:,} n-grams in both; log10 values differ by at most {max_difference:.1e}")


def print_comparison(job: str, rounds: list[tuple[ResourceUsage, ResourceUsage]]) -> None:
    antiphon, kenlm = (
        ResourceUsage(*map(statistics.median, zip(*usages, strict=True)))
        for usages in zip(*rounds, strict=True)
    )
    print(
        f"{job}: antiphon {antiphon.seconds:.2f} s, {antiphon.megabytes:.0f} MB; "
        f"KenLM {kenlm.seconds:.2f} s, {kenlm.megabytes:.0f} MB; "
        f"{kenlm.seconds / antiphon.seconds:.2f} times as fast"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--programs", type=Path, required=True, help="KenLM's bin directory")
    parser.add_argument("--order", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=3, help="the median is printed")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        directory, rounds = Path(name), range(options.rounds)
        run_in_subprocess(write_halves, options.text, directory)
        train, test, tiny = directory / "train", directory / "test", directory / "tiny"
        tiny.write_text("word\n")
        estimate = *ANTIPHON, "ngram", "--order", options.order
        measure_process(*estimate, stdin=tiny)  # Compiles the kernels.
        lmplz = options.programs / "lmplz", "-o", options.order, "-S", "2G", "-T", directory
        print_comparison(
            "estimation",
            [
                (
                    measure_process(*estimate, stdin=train, stdout=directory / "antiphon.arpa"),
                    measure_process(*lmplz, stdin=train, stdout=directory / "kenlm.arpa"),
                )
                for _ in rounds
            ],
        )
        run_in_subprocess(compare_and_save, directory)

        measure_process(
            options.programs / "build_binary", directory / "kenlm.arpa", directory / "binary"
        )
        antiphon = sys.executable, "-c", QUERY, directory
        kenlm = options.programs / "query", "-v", "summary", directory / "binary"
        measure_process(*antiphon, stdin=tiny)
        for job, text in (("queries", test), ("start-up alone", tiny)):
            print_comparison(
                job,
                [
                    (measure_process(*antiphon, stdin=text), measure_process(*kenlm, stdin=text))
                    for _ in rounds
                ],
            )


if __name__ == "__main__":
    main()
