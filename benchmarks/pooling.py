"""Test BLEU of pooled system outputs, against the system that is best on dev.

    python benchmarks/pooling.py DIRECTORY LANGUAGE

DIRECTORY has `reference.LANGUAGE` and `system.NAME.LANGUAGE`. Blocks of 50 lines alternate between
dev and test. `--dev-only` reports cross-validated dev BLEU, and reads no test line.
"""

import argparse
import time
from pathlib import Path

from antiphon.files import read_lines
from antiphon.metrics.scores import bleu
from antiphon.metrics.significance import paired_bootstrap
from antiphon.metrics.tokenizers import get_metric_tokenizer
from antiphon.reranking.candidates import ranked
from antiphon.reranking.pooling import pool_outputs
from antiphon.reranking.tuning import tune


def read_split(path, split_index):
    return [line for index, line in enumerate(read_lines(path)) if index // 50 % 2 == split_index]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    parser.add_argument("language")
    parser.add_argument("--dev-only", action="store_true")
    options = parser.parse_args()
    language, tokenizer = options.language, get_metric_tokenizer(options.language)
    paths = sorted(options.directory.glob(f"system.*.{language}"))

    def load_split(split_index):
        systems = [read_split(path, split_index) for path in paths]
        start = time.process_time()
        lists = [pool_outputs(outputs, tokenizer) for outputs in zip(*systems, strict=True)]
        print(f"Pooled {len(lists) / (time.process_time() - start):.0f} sentences per CPU second")
        references = read_split(options.directory / f"reference.{language}", split_index)
        return systems, lists, [references]

    systems, lists, references = load_split(0)
    dev_scores = [bleu(lines, references, language).value for lines in systems]
    best_index = dev_scores.index(max(dev_scores))
    tuning = tune(lists, references, language)
    print(f"Dev: {paths[best_index].name} {dev_scores[best_index]:.2f}")
    print(f"Dev: untuned {tuning.start_bleu:.2f}, cross-validated {tuning.held_out_bleu:.2f}")
    if options.dev_only:
        return
    systems, lists, references = load_split(1)
    selections = {
        "best on dev": systems[best_index],
        "untuned": [candidates[0].text for candidates in lists],
        "tuned": [ranked(candidates, tuning.weights)[0].text for candidates in lists],
    }
    for name, lines in selections.items():
        p_value = paired_bootstrap(systems[best_index], lines, references, language)
        print(f"Test: {name} {bleu(lines, references, language).value:.2f}, p = {p_value:.3f}")


if __name__ == "__main__":
    main()
