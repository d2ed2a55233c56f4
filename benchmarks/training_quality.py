"""BLEU against CPU time, compared with eole at several learning rates and warmup ratios.

python benchmarks/training_quality.py DIRECTORY --from ja --to en --eole PYTHON \
    --eole-runs 1200,0.004,0.2 1200,0.008,0.2 --steps 400 600

DIRECTORY holds train, dev and test, already tokenized. Both toolkits train on one thread, and
decode greedily. eole's Transformer has the size of `tiny`, which Antiphon's planner chooses for so
few steps. Seconds cover the whole training command. --checkout times another version of Antiphon.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from processes import ANTIPHON, measure_process
from sacrebleu import corpus_bleu
from training_setup import ENVIRONMENT, EOLE_PRECISIONS, PEER_SCRIPT, create_eole_command, has_eole

import antiphon
from antiphon.corpus.reading import read_pairs
from antiphon.files import read_lines, write_json, write_lines
from antiphon.models.config import get_preset


def print_scores(name: str, seconds: float, translations: list[str], held_out: dict) -> None:
    """Print BLEU for each split of `held_out`. `translations` has all splits, in order."""
    remaining, scores = iter(translations), []
    for split, pairs in held_out.items():
        hypotheses, references = [next(remaining) for _ in pairs], [target for _, target in pairs]
        score = corpus_bleu(hypotheses, [references], tokenize="none", force=True).score
        scores.append(f"{split} {score:5.2f}")
    print(f"{name:50} {seconds:5.0f} s   {'   '.join(scores)}", flush=True)


def run_eole(
    options: argparse.Namespace, work_directory: Path, run: str
) -> tuple[float, list[str]]:
    steps, learning_rate, warmup_ratio = map(float, run.split(","))
    settings = {
        "train_steps": int(steps),
        "learning_rate": learning_rate,
        "warmup_steps": int(warmup_ratio * steps),
        "optim": options.eole_optimizer,
        "decay_method": "cosine",
        "batch_size": options.eole_batch,
        "batch_size_multiple": 8,
        "model_path": str(work_directory / run),
        **EOLE_PRECISIONS[options.eole_precision],
    }
    usage = measure_process(
        *create_eole_command(options.eole, "train", work_directory, get_preset("tiny"), **settings)
    )
    files = {
        "model_path": work_directory / run,
        "src": work_directory / "input.txt",
        "output": work_directory / "output.txt",
    }
    search = {"beam_size": 1, "max_length": 40, "batch_size": 100, "compute_dtype": "fp32"}
    write_json(work_directory / "predict.json", {name: str(files[name]) for name in files} | search)
    measure_process(options.eole, PEER_SCRIPT, "predict", work_directory / "predict.json")
    return usage.seconds, list(read_lines(files["output"]))


def run_antiphon(
    options: argparse.Namespace, work_directory: Path, steps: int
) -> tuple[float, list[str]]:
    corpora = ["--train", options.directory / "train", "--dev", options.directory / "dev"]
    flags = ["--from", options.source, "--to", options.target, *corpora, "--text", "words"]
    flags += ["--steps", steps, "--threads", 1, "--device", "cpu"]
    environment = ["env", f"PYTHONPATH={options.checkout / 'src'}"]
    output_directory = work_directory / str(steps)
    usage = measure_process(*environment, *ANTIPHON, "train", *flags, "--out", output_directory)
    model = antiphon.load(output_directory, threads=1)
    assert model.generators["L2R"].config.architecture.hidden_size == get_preset("tiny").hidden_size
    return usage.seconds, model.translate(list(read_lines(work_directory / "input.txt")), beam=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--from", dest="source", required=True)
    parser.add_argument("--to", dest="target", required=True)
    parser.add_argument(
        "--steps", type=int, nargs="*", default=[], help="one Antiphon run for each"
    )
    parser.add_argument("--checkout", type=Path, default=Path(__file__).resolve().parents[1])
    parser.add_argument("--eole", default=sys.executable, help="a Python that has eole")
    parser.add_argument("--eole-runs", nargs="*", default=[], help="STEPS,RATE,WARMUP_RATIO")
    parser.add_argument("--eole-optimizer", choices=["adamw", "muon"], default="adamw")
    parser.add_argument("--eole-batch", type=int, default=1500, help="padded tokens")
    parser.add_argument("--eole-precision", choices=EOLE_PRECISIONS, default="pure bfloat16")
    options = parser.parse_args()
    languages = options.source, options.target
    held_out = {
        split: list(read_pairs(options.directory / split, languages)) for split in ("dev", "test")
    }
    os.environ.update(ENVIRONMENT)
    with tempfile.TemporaryDirectory() as directory:
        work_directory, sides = (
            Path(directory),
            zip(*read_pairs(options.directory / "train", languages), strict=True),
        )
        write_lines(
            work_directory / "input.txt", (pair[0] for split in held_out.values() for pair in split)
        )
        for name, lines in zip(("source", "target"), sides, strict=True):
            counts = Counter(word for line in lines for word in line.split())
            write_lines(work_directory / f"{name}.txt", lines)
            write_lines(
                work_directory / f"{name}.vocabulary",
                (word for word, _ in counts.most_common(4000)),
            )
        for run in options.eole_runs if has_eole(options.eole) else ():
            print_scores(
                f"eole: steps, rate, warmup {run}",
                *run_eole(options, work_directory, run),
                held_out,
            )
        for steps in options.steps:
            print_scores(
                f"Antiphon: {steps} steps", *run_antiphon(options, work_directory, steps), held_out
            )


if __name__ == "__main__":
    main()
