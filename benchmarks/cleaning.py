"""Cleaning: detection of injected noise, and speed.

python benchmarks/cleaning.py noise CORPUS ja en CHINESE.txt GERMAN.txt
python benchmarks/cleaning.py speed CORPUS ja en VENV/bin/opusfilter Han Latin
python benchmarks/cleaning.py whole CORPUS ja en
"""

import json
import random
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
from cyclopts import App
from processes import ANTIPHON, measure_process

from antiphon.corpus.cleaning.cleaner import assess
from antiphon.corpus.reading import read_pairs, write_pairs
from antiphon.files import read_lines

app = App(help=__doc__, help_format="plaintext")


def inject_noise(good, third_language_paths, noise_fraction, seed):
    """Return the pairs with `noise_fraction` of them corrupted, and each pair's noise type."""
    rng = random.Random(seed)
    third_language_lines = [
        [line for line in read_lines(path) if line] for path in third_language_paths
    ]
    pairs, kinds = good.copy(), np.full(len(good), "good", object)
    for sample_index, index in enumerate(
        rng.sample(range(len(good)), int(noise_fraction * len(good)))
    ):
        kinds[index] = kind = ("shuffled", "copies", "third language")[sample_index % 3]
        side, noisy_pair = rng.randrange(2), list(good[index])
        if kind == "shuffled":
            noisy_pair[side] = good[(index + rng.randrange(1, len(good))) % len(good)][side]
        elif kind == "copies":
            noisy_pair[side] = noisy_pair[1 - side]
        else:
            noisy_pair[side] = rng.choice(third_language_lines[side])
        pairs[index] = noisy_pair[0], noisy_pair[1]
    return pairs, kinds


@app.command(name="noise")
def measure_noise_detection(
    corpus: str,
    source: str,
    target: str,
    third_source: str,
    third_target: str,
    share: float = 0.1,
    seed: int = 1,
) -> None:
    """Corrupt some of a corpus's distinct pairs, and count what the defaults drop.

    A third are shuffled, a third are copies, and a third get a line of another language on one
    side: from THIRD_SOURCE on the source side, or from THIRD_TARGET on the target side.
    """
    good = list(dict.fromkeys(read_pairs(corpus, (source, target))))
    pairs, kinds = inject_noise(good, (third_source, third_target), share, seed)
    dropped = ~assess(lambda: pairs, (source, target)).verdicts.kept
    print(f"{len(pairs):,} pairs; dropped:")
    print(f"  all noise       {dropped[kinds != 'good'].mean():6.1%}")
    for kind in ("shuffled", "copies", "third language", "good"):
        print(f"  {kind:<15} {dropped[kinds == kind].mean():6.1%}")
    untouched = assess(lambda: good, (source, target)).verdicts.kept
    print(f"  with no noise   {1 - untouched.mean():6.1%}")


def create_clean_command(corpus: str, source: str, target: str, output_prefix: str) -> list[str]:
    languages = ["--from", source, "--to", target]
    return [*ANTIPHON, "clean", corpus, *languages, "--out", output_prefix]


@app.command(name="speed")
def measure_rule_speed(
    corpus: str, source: str, target: str, opusfilter: str, source_script: str, target_script: str
) -> None:
    """CPU time of the rule filters against OpusFilter's, on a corpus's distinct pairs."""
    languages = source, target
    lengths = [
        {"LengthFilter": {"unit": "char", "min_length": 1, "max_length": 1500}},
        {"LengthRatioFilter": {"unit": "char", "threshold": 9}},
    ]
    scripts = {"scripts": [source_script, target_script], "thresholds": [0.01, 0.5]}
    with tempfile.TemporaryDirectory() as directory:

        def get_paths(name: str) -> list[str]:
            return [f"{directory}/{name}.{language}" for language in languages]

        def create_opusfilter_command(name: str, filters: list) -> list[str]:
            distinct = {"inputs": get_paths(name), "outputs": get_paths("distinct")}
            filtered = {
                "inputs": get_paths("distinct"),
                "outputs": get_paths("out"),
                "filters": filters,
            }
            steps = [
                {"type": "remove_duplicates", "parameters": distinct},
                {"type": "filter", "parameters": filtered},
            ]
            settings = Path(directory, f"{name}{len(filters)}.yaml")
            settings.write_text(
                json.dumps({"common": {"output_directory": directory}, "steps": steps})
            )
            return [opusfilter, "--overwrite", str(settings)]

        def create_antiphon_command(name: str) -> list[str]:
            command = create_clean_command(
                f"{directory}/{name}", source, target, f"{directory}/out"
            )
            return [*command, "--skip", "language", "--skip", "alignment", "--threads", "1"]

        pairs = dict.fromkeys(read_pairs(corpus, languages))
        write_pairs(f"{directory}/all", languages, pairs)
        write_pairs(f"{directory}/one", languages, islice(pairs, 1))
        commands = {
            "Antiphon": create_antiphon_command,
            "OpusFilter": lambda name: create_opusfilter_command(
                name, [*lengths, {"CharacterScoreFilter": scripts}]
            ),
            "OpusFilter, no script rule": lambda name: create_opusfilter_command(name, lengths),
        }
        print(f"{len(pairs):,} pairs; CPU seconds, the best of three")
        for label, command in commands.items():
            total, start = (
                min(measure_process(*command(name)).seconds for _ in range(3))
                for name in ("all", "one")
            )
            throughput = len(pairs) / (total - start)
            print(f"{label:<28}{total:6.2f} total, {start:.2f} startup, {throughput:,.0f} pairs/s")


@app.command(name="whole")
def measure_default_cleaning(corpus: str, source: str, target: str, threads: int = 2) -> None:
    """The time and memory of `antiphon clean` with its defaults."""
    with tempfile.TemporaryDirectory() as directory:
        command = create_clean_command(corpus, source, target, f"{directory}/out")
        start = time.perf_counter()
        usage = measure_process(*command, "--threads", threads)
        wall = time.perf_counter() - start
    print(f"{wall:.0f} s, {usage.seconds:.0f} CPU s, {usage.megabytes:,.0f} MB peak")


if __name__ == "__main__":
    app()
