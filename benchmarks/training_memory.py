"""The peak memory of `antiphon train` as its corpus grows.

python benchmarks/training_memory.py CORPUS --from ja --to en [--copies 1 10]

All runs take the same number of steps, and reuse the first run's tokenizers.
"""

import argparse
import tempfile
from itertools import chain, repeat
from pathlib import Path

from processes import ANTIPHON, measure_process

from antiphon.corpus.reading import read_pairs, write_pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--from", dest="source", required=True)
    parser.add_argument("--to", dest="target", required=True)
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10])
    options = parser.parse_args()
    pairs = list(read_pairs(options.corpus, languages := (options.source, options.target)))
    with tempfile.TemporaryDirectory() as directory:
        work_directory, tokenizer_flags = Path(directory), ["--text", "words"]
        write_pairs(work_directory / "dev", languages, pairs[:20])
        flags = ["--from", options.source, "--to", options.target, "--preset", "tiny"]
        flags += [
            "--train",
            work_directory / "train",
            "--dev",
            work_directory / "dev",
            "--steps",
            20,
            "--threads",
            1,
        ]
        for copies in options.copies:
            write_pairs(
                work_directory / "train", languages, chain.from_iterable(repeat(pairs, copies))
            )
            usage = measure_process(
                *ANTIPHON, "train", *flags, *tokenizer_flags, "--out", work_directory / str(copies)
            )
            print(
                f"{copies * len(pairs):11,} pairs {usage.megabytes:6.0f} MB {usage.seconds:5.0f} s"
            )
            tokenizer_flags = ["--codecs", work_directory / str(options.copies[0])]


if __name__ == "__main__":
    main()
