"""Each stage's CPU time and peak memory at some size, and at ten times that.

The larger corpus is made from CORPUS. Each additional pair has one word replaced by a word
of another sentence, so that pairs stay distinct and the number of n-grams keeps growing.
"""

import argparse
import random
import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle, islice, product
from pathlib import Path

from processes import ANTIPHON, measure_process, run_in_subprocess

from antiphon.corpus.reading import read_pairs, write_pairs
from antiphon.files import write_json, write_lines
from antiphon.text.languages import Languages, Pair

# The smaller size: pairs or lines; for tuning, sentences of 50 candidates.
SIZES = {
    "read": 40_000,
    "clean": 200_000,
    "align": 20_000,
    "ngram": 100_000,
    "select": 20_000,
    "codecs": 10_000,
    "encode": 40_000,
    "batch": 40_000,
    "tune": 1000,
    "translate": 100_000,
}
_CANDIDATES, _VOCABULARY = 50, 16_000


def generate_distinct_pairs(corpus: str, languages: Languages) -> Iterator[Pair]:
    rng, seen = random.Random(0), set()
    originals = sorted(
        {pair for pair in read_pairs(corpus, languages) if all(map(str.strip, pair))}
    )
    rng.shuffle(originals)
    for pair in cycle(originals):
        while hash(pair) in seen:
            other = rng.choice(originals)
            pair = (
                replace_random_word(pair[0], other[0], rng),
                replace_random_word(pair[1], other[1], rng),
            )
        seen.add(hash(pair))
        yield pair


def replace_random_word(text: str, other: str, rng: random.Random) -> str:
    """Replace one word of `text` by a word of `other`; without spaces, one character."""
    space = " " * (" " in text)
    words, others = (line.split() if space else list(line) for line in (text, other))
    words[rng.randrange(len(words))] = rng.choice(others)
    return space.join(words)


def write_corpora(directory: Path, corpus: str, languages: Languages, sizes: set[int]) -> None:
    largest = directory / str(max(sizes))
    write_pairs(largest, languages, islice(generate_distinct_pairs(corpus, languages), max(sizes)))
    for item_count in sizes - {max(sizes)}:
        write_pairs(
            directory / str(item_count),
            languages,
            islice(read_pairs(largest, languages), item_count),
        )


def write_nbest(corpus: Path, languages: Languages, path: Path) -> None:
    """Write n-best lists with one more replaced word at each rank, and noisy rank features."""
    rng, targets = random.Random(0), [target for _, target in read_pairs(corpus, languages)]

    def generate_lines() -> Iterator[str]:
        for sentence_index, text in enumerate(targets):
            for rank in range(_CANDIDATES):
                text = replace_random_word(text, rng.choice(targets), rng)
                features = " ".join(f"F{k}= {rng.gauss(-rank, 30):.3f}" for k in range(5))
                yield f"{sentence_index} ||| {text} ||| {features} ||| 0"

    write_lines(path, generate_lines())


def write_toy_model(model: Path, path: Path, item_count: int) -> None:
    """Write the tests' toy model, and distinct lines of six of its words."""
    from fixtures import WORDS, save_random_model

    if not model.exists():
        save_random_model(model, length_ratio=0.0)
    write_lines(path, map(" ".join, islice(product(WORDS, repeat=6), item_count)))


def run_stage(stage: str, corpus: Path, languages: Languages, output_path: Path) -> None:
    """Run a stage of `build` that has no command of its own."""
    from fixtures import ARCHITECTURE

    from antiphon.recipes.stages import data, importing
    from antiphon.runtime.config import Runtime
    from antiphon.text.tokenizers.registry import TextOptions
    from antiphon.training.batching import CorpusMixture
    from antiphon.training.dataset import EncodedCorpus
    from antiphon.training.options import TrainingPlan
    from antiphon.workflow.stage import StageContext

    output_path.mkdir()
    context = StageContext(output_path, output_path, Runtime())
    if stage == "read":
        held_out: dict[str, str | None] = {"dev": None, "test": None}
        importing.import_corpora(
            context, [[str(corpus)]], held_out, 1000, "utf-8", False, languages
        )
    elif stage == "codecs":
        size_plan = {"corpus": {"pairs": int(corpus.name), "bytes": 1}, "vocabulary": _VOCABULARY}
        write_json(
            output_path / "size.json",
            {**size_plan, "shape": ARCHITECTURE.model_dump(), "batch_tokens": 1},
        )
        data.train_tokenizers(
            context, [corpus], output_path / "size.json", TextOptions(), languages
        )
    elif stage == "encode":
        data.tokenize_corpus(
            context,
            corpus,
            max(output_path.parent.glob("codecs-*"), key=lambda path: len(path.name)),
            200,
            languages,
        )
    elif stage == "batch":
        mixture = CorpusMixture.from_corpora(
            [EncodedCorpus.open(output_path.parent / f"encode-{corpus.name}")]
        )
        plan = TrainingPlan.model_construct(batch_tokens=2000)
        remaining_pairs = 5 * mixture.pair_count  # five epochs
        for _, pairs in mixture.iterate_batches(plan, seed=1):
            if (remaining_pairs := remaining_pairs - len(pairs)) <= 0:
                break


def create_command(
    stage: str, directory: Path, item_count: int, languages: Languages
) -> list[object]:
    corpus, output_path = directory / str(item_count), directory / f"{stage}-{item_count}"
    targets, input_path = f"{corpus}.{languages[1]}", directory / "input"
    pair = corpus, "--from", languages[0], "--to", languages[1], "--threads", 1
    match stage:
        case "clean":
            arguments = [*pair, "--out", output_path]
        case "align":
            arguments = [*pair]
        case "ngram":
            arguments = [targets, "--text", "units"]
        case "select":
            domain = directory / f"{SIZES['tune']}.{languages[1]}"
            arguments = [targets, "--in-domain", domain, "--keep", item_count // 10]
        case "tune":
            run_in_subprocess(write_nbest, corpus, languages, input_path)
            arguments = [
                input_path,
                "--reference",
                targets,
                "--to",
                languages[1],
                "--out",
                output_path,
            ]
        case "translate":
            run_in_subprocess(write_toy_model, directory / "toy", input_path, item_count)
            arguments = [directory / "toy", "--input", input_path, "--beam", 1, "--threads", 1]
        case _:
            return [
                sys.executable,
                __file__,
                corpus,
                *languages,
                "--inside",
                output_path,
                "--stages",
                stage,
            ]
    return [*ANTIPHON, stage, *arguments]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("languages", nargs=2)
    parser.add_argument("--stages", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for fixtures.py
    languages = tuple(options.languages)
    if options.inside:
        return run_stage(options.stages[0], Path(options.corpus), languages, options.inside)
    requested = set(options.stages)
    requested |= {"encode"} if "batch" in requested else set()
    requested |= {"codecs"} if "encode" in requested else set()
    stages = {stage: round(SIZES[stage] * options.scale) for stage in SIZES if stage in requested}
    # A run this small measures startup time, once another run has compiled the kernels.
    startup_size = 300
    corpus_sizes = (item_count for stage, item_count in stages.items() if stage != "translate")
    sizes = {item_count * factor for item_count in corpus_sizes for factor in (1, 10)}
    with tempfile.TemporaryDirectory() as name:
        run_in_subprocess(
            write_corpora,
            Path(name),
            options.corpus,
            languages,
            {SIZES["tune"], startup_size, startup_size + 1, *sizes},
        )
        print("| Stage | Size | Startup | Seconds | ×10 | Ratio | Without startup | MB | ×10 |")
        for stage, item_count in stages.items():
            _, start, small, large = (
                measure_process(*create_command(stage, Path(name), run_size, languages))
                for run_size in (startup_size + 1, startup_size, item_count, item_count * 10)
            )
            net_ratio = (large.seconds - start.seconds) / (small.seconds - start.seconds)
            cells = [
                *(f"{usage.seconds:.1f}" for usage in (start, small, large)),
                *(f"{ratio:.1f}" for ratio in (large.seconds / small.seconds, net_ratio)),
                *(f"{usage.megabytes:,.0f}" for usage in (small, large)),
            ]
            print(f"| {stage} | {item_count:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
