"""Tune one n-best list with Antiphon and with Moses' extractor and kbmira, by CPU time and BLEU.

    python benchmarks/tuning.py NBEST REFERENCE --to en --moses mosesdecoder/bin

Both get the same tokenized, lower-cased files, and both times include reading them. Antiphon runs
in this process, so its time leaves out Python's start.
"""

import argparse
import resource
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import mean

from antiphon.files import read_lines, write_lines
from antiphon.metrics.scores import bleu
from antiphon.metrics.tokenizers import get_metric_tokenizer
from antiphon.reranking.candidates import Candidate, Weights
from antiphon.reranking.moses_format import read_weights
from antiphon.reranking.nbest import format_nbest_lines, read_nbest
from antiphon.reranking.reranker import select_best_candidates
from antiphon.reranking.tuning import tune

SEEDS = range(1, 6)
Sentences = Sequence[tuple[list[Candidate], str]]


def tune_with_antiphon(directory: Path, seed: int) -> Weights:
    lists, reference = (
        list(read_nbest(directory / "nbest")),
        list(read_lines(directory / "reference")),
    )
    return tune(lists, [reference], "en", folds=0, seed=seed, tokenize="none").weights


def tune_with_kbmira(programs: Path, directory: Path, seed: int) -> Weights:
    run = partial(subprocess.run, cwd=directory, check=True, capture_output=True)
    tables = ["--ffile", "features", "--scfile", "scores"]
    run([programs / "extractor", "--nbest", "nbest", "--reference", "reference", *tables])
    run([programs / "kbmira", *tables, "--dense-init", "zeros", "-r", str(seed), "-o", "weights"])
    return read_weights(directory / "weights")


def save(sentences: Sentences, directory: Path) -> None:
    lines = (
        line
        for index, (candidates, _) in enumerate(sentences)
        for line in format_nbest_lines(index, candidates)
    )
    write_lines(directory / "nbest", lines)
    write_lines(directory / "zeros", ["0 " * len(sentences[0][0][0].features)])
    write_lines(directory / "reference", (reference for _, reference in sentences))


def score(sentences: Sentences, weights: Weights) -> float:
    lists, reference = zip(*sentences, strict=True)
    return bleu(
        [best.text for best in select_best_candidates(lists, weights)], [reference], "en", "none"
    ).value


def get_cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nbest")
    parser.add_argument("reference")
    parser.add_argument("--to", required=True)
    parser.add_argument("--moses", type=Path, required=True, help="holds extractor and kbmira")
    arguments = parser.parse_args()

    def normalize_text(text: str) -> str:
        return " ".join(get_metric_tokenizer(arguments.to).split_words(text.lower()))

    lists = [
        [Candidate(normalize_text(candidate.text), candidate.features) for candidate in candidates]
        for candidates in read_nbest(arguments.nbest)
    ]
    sentences = list(zip(lists, map(normalize_text, read_lines(arguments.reference)), strict=True))
    halves = sentences[::2], sentences[1::2]
    tuners: dict[str, Callable[[Path, int], Weights]] = {
        "Antiphon": tune_with_antiphon,
        "kbmira": partial(tune_with_kbmira, arguments.moses.resolve()),
    }

    print(f"{'':10}{'CPU s':>8}{'BLEU':>8}{'lowest':>8}{'held out':>10}")
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch)
        for name, tuner in tuners.items():
            held_out = []
            for tuning_half, held_out_half in (halves, halves[::-1]):
                save(tuning_half, directory)
                held_out += [score(held_out_half, tuner(directory, seed)) for seed in SEEDS]
            save(sentences, directory)
            start = get_cpu_seconds()
            tuned_weights = [tuner(directory, seed) for seed in SEEDS]
            seconds = (get_cpu_seconds() - start) / len(SEEDS)
            scores = [score(sentences, weights) for weights in tuned_weights]
            print(
                f"{name:10}{seconds:8.2f}{mean(scores):8.2f}{min(scores):8.2f}{mean(held_out):10.2f}"
            )


if __name__ == "__main__":
    main()
