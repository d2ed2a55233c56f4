"""Training throughput in target tokens per second, and peak memory, compared with eole.

python benchmarks/training.py [CORPUS --from en --to de] [--eole PYTHON] [--device cuda]

The default corpus is synthetic. Both toolkits train the same size of Transformer on the same ids.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from training_rounds import RoundTimer, run_interleaved
from training_setup import (
    ENVIRONMENT,
    EOLE_PRECISIONS,
    create_context,
    create_eole_command,
    has_eole,
    write_encoded_corpus,
)

from antiphon.models.config import TransformerConfig, get_preset
from antiphon.runtime.config import Runtime
from antiphon.training.distributed import Communicator
from antiphon.training.optimizers import OptimizerGroup
from antiphon.training.options import TrainingPlan
from antiphon.training.train_step import compute_gradients, update_weights

# eole's batch size counts padding, and the longer side of each pair.
EOLE_BATCH_FACTOR = 1.33


def run_trainer(work_directory: str, plan_as_json: str, device: str) -> None:
    plan = TrainingPlan.model_validate_json(plan_as_json)
    context = create_context(
        Path(work_directory), plan, Runtime(device=device, threads=1), Communicator()
    )
    optimizers, timer = OptimizerGroup(context.model.network, plan), RoundTimer(context.on_gpu)
    for step, (_, batch) in enumerate(context.iterate_batches()):
        statistics = compute_gradients(context, optimizers, batch, step)
        if statistics.has_diverged:
            sys.exit("Training diverged.")
        update_weights(plan, optimizers, statistics, 0.1)
        timer.record_step(statistics.token_count)


def compare_throughput(options: argparse.Namespace, work_directory: Path) -> None:
    architecture, on_gpu = get_preset(options.preset), options.device != "cpu"
    is_transformer = isinstance(architecture, TransformerConfig)
    plan = TrainingPlan(
        architecture=architecture,
        steps=1,
        batch_tokens=options.batch,
        bucket_by_length=on_gpu or not is_transformer,
        dropout=0,
        optimizer=options.optimizer,
    )
    commands = {}
    for precision in options.precisions:
        settings = plan.with_updates(precision=precision).model_dump_json()
        arguments = ["rounds", work_directory, settings, options.device]
        commands[f"Antiphon, {precision}"] = [sys.executable, __file__, *arguments]
    common = {"batch_size": round(options.batch * EOLE_BATCH_FACTOR), "batch_size_multiple": 8}
    common |= {"gpu_ranks": [0], "world_size": 1, "num_workers": 2} if on_gpu else {}
    for name in options.eole_precisions if is_transformer and has_eole(options.eole) else ():
        settings = common | EOLE_PRECISIONS[name]
        commands[f"eole, {name}"] = create_eole_command(
            options.eole, "rounds", work_directory, architecture, **settings
        )
    throughputs = run_interleaved(commands, ENVIRONMENT, options.warm, options.rounds)
    for name, throughput in throughputs.items():
        ratio = next(iter(throughputs.values())).tokens_per_second / throughput.tokens_per_second
        print(
            f"{name:22} {throughput.tokens_per_second:9,.0f} tokens/s "
            f"{throughput.megabytes:7,.0f} MB "
            f"{throughput.batch_tokens:7,.0f} tokens/batch   speedup of the first row {ratio:.2f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?")
    parser.add_argument("--from", dest="source", default="en")
    parser.add_argument("--to", dest="target", default="de")
    parser.add_argument("--eole", default=sys.executable, help="a Python that has eole")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precisions", nargs="+", choices=["int8", "bfloat16", "float32"])
    parser.add_argument("--eole-precisions", nargs="+", choices=EOLE_PRECISIONS)
    parser.add_argument("--preset", help="small on a CPU, base on a GPU")
    parser.add_argument("--vocabulary", type=int, help="8,000 on a CPU, 32,000 on a GPU")
    parser.add_argument("--batch", type=int, help="2,000 target tokens on a CPU, 8,000 on a GPU")
    parser.add_argument("--length", type=int, default=15, help="words per synthetic sentence")
    parser.add_argument("--optimiser", dest="optimizer", default="muon", help="for Antiphon")
    parser.add_argument("--warm", type=int, default=8, help="untimed warmup rounds")
    parser.add_argument("--rounds", type=int, default=16, help="timed rounds")
    runtime = Runtime(device=parser.parse_args().device, threads=1)
    sizes = ("small", 8000, 2000) if runtime.device == "cpu" else ("base", 32000, 8000)
    parser.set_defaults(**dict(zip(("preset", "vocabulary", "batch"), sizes, strict=True)))
    parser.set_defaults(
        precisions=list(
            dict.fromkeys([runtime.resolve_training_precision(), runtime.resolve_float_precision()])
        ),
        eole_precisions=["float32"]
        if runtime.resolve_float_precision() == "float32"
        else ["mixed", "pure bfloat16"],
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        languages, work_directory = (options.source, options.target), Path(directory)
        write_encoded_corpus(
            options.corpus, languages, options.vocabulary, work_directory, options.length
        )
        compare_throughput(options, work_directory)


if __name__ == "__main__":
    run_trainer(*sys.argv[2:]) if sys.argv[1:2] == ["rounds"] else main()
