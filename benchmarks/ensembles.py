"""Beam search with an ensemble of four, compared with eole at its best precision and batch size.

    python benchmarks/ensembles.py --eole EOLE_VENV/bin/python

The models are Transformers of 3 + 3 layers, hidden size 256 and 8,000 words. Their weights are
random, so the output length is fixed. The toolkits alternate on slices of the input.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from equal_lengths import OUTPUT_TOKENS, suppress_eos, translate_fixed_length
from training_setup import ENVIRONMENT, create_eole_command, has_eole, write_encoded_corpus

from antiphon.files import read_lines, write_json
from antiphon.models.config import get_preset
from antiphon.models.model import Model, ModelConfig, create_network
from antiphon.models.serialization import save_model
from antiphon.runtime.config import Runtime
from antiphon.search.ensemble import Ensemble
from antiphon.text.tokenizers.registry import load_tokenizer

MODEL_COUNT, BEAM_SIZE, ARCHITECTURE, SLICE_SIZE = 4, 5, get_preset("small"), 64
PEER_SCRIPT = Path(__file__).with_name("ensembles_peer.py")


def create_ensemble(work_directory, device):
    tokenizer = load_tokenizer(work_directory / "tokenizer")
    for index in range(MODEL_COUNT):
        network = create_network(
            ARCHITECTURE, tokenizer.vocab_size, tokenizer.vocab_size
        ).requires_grad_(False)
        network.initialize_weights()
        model = Model(
            ModelConfig(languages=("xx", "yy"), architecture=ARCHITECTURE),
            network,
            tokenizer,
            tokenizer,
        )
        save_model(suppress_eos(model), work_directory / f"antiphon-{index}")
    return Ensemble.load(
        sorted(work_directory.glob("antiphon-*")), Runtime(device=device, threads=1)
    )


def start_eole(python, work_directory, device, precision, batch_size):
    settings = {
        "model_path": [str(path) for path in sorted(work_directory.glob("eole*"))],
        "src": str(work_directory / "source.txt"),
        "beam_size": BEAM_SIZE,
        "min_length": OUTPUT_TOKENS,
        "max_length": OUTPUT_TOKENS,
        "max_length_ratio": 0,
        "batch_type": "sents",
        "batch_size": batch_size,
        "compute_dtype": precision,
        "gpu_ranks": [0] if device == "cuda" else [],
    }
    write_json(work_directory / "predict.json", settings)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(
        [python, PEER_SCRIPT, work_directory / "predict.json"], env=ENVIRONMENT, text=True, **pipes
    )


def time_peer(peer, lines):
    """Return the seconds that `peer` takes on `lines`, or infinity if it fails."""
    print(*lines, sep="\t", file=peer.stdin, flush=True)
    if not (response := peer.stdout.readline().split()):
        return float("inf")
    assert int(response[1]) == OUTPUT_TOKENS * len(lines), response
    return float(response[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--eole", default=sys.executable, help="a Python that has eole")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--lines", type=int, default=256)
    parser.add_argument("--settings", nargs="+", help="eole settings to try, as PRECISION,BATCH")
    options = parser.parse_args()
    if not has_eole(options.eole):
        return
    on_gpu = options.device == "cuda"
    # Not int8, in which eole 0.6.4 does not load the checkpoint's weights and fails intermittently.
    default_settings = ["fp16,64", "fp16,256"] if on_gpu else ["fp32,32", "fp32,64"]
    if not on_gpu and Runtime(device="cpu").resolve_float_precision() == "bfloat16":
        default_settings += ["bf16,32", "bf16,64"]
    clock, slice_size = (
        (time.perf_counter, 16 * SLICE_SIZE) if on_gpu else (time.process_time, SLICE_SIZE)
    )
    with tempfile.TemporaryDirectory() as directory:
        work_directory = Path(directory)
        write_encoded_corpus(None, ("xx", "yy"), 8000, work_directory, length=25)
        one_step = {"train_steps": 1, "save_checkpoint_steps": 1, "batch_size": 100}
        command = create_eole_command(
            options.eole, "train", work_directory, ARCHITECTURE, **one_step
        )
        subprocess.run(command, env=ENVIRONMENT, check=True, capture_output=True)
        for index in range(1, MODEL_COUNT):
            shutil.copytree(work_directory / "eole", work_directory / f"eole-{index}")
        ensemble, ids = (
            create_ensemble(work_directory, options.device),
            list(read_lines(work_directory / "source.txt")),
        )
        texts = [
            ensemble.source_tokenizer.decode([int(token) for token in line.split()]) for line in ids
        ]

        trials = {}
        for setting in options.settings or default_settings:
            precision, batch = setting.split(",")
            with start_eole(
                options.eole, work_directory, options.device, precision, int(batch)
            ) as peer:
                is_supported = time_peer(peer, ids[:2]) < float("inf")
                trials[precision, int(batch)] = (
                    time_peer(peer, ids[-slice_size:]) if is_supported else float("inf")
                )
        print("eole's seconds in a trial:", trials)
        seconds = [0.0, 0.0]
        with start_eole(
            options.eole, work_directory, options.device, *min(trials, key=trials.get)
        ) as peer:
            time_peer(peer, ids[-slice_size:] if on_gpu else ids[:2])
            translate_fixed_length(
                ensemble, texts[-slice_size:] if on_gpu else texts[:2], BEAM_SIZE
            )
            for start in (starts := range(0, options.lines, slice_size)):
                before = clock()
                translate_fixed_length(ensemble, texts[start : start + slice_size], BEAM_SIZE)
                seconds[0] += clock() - before
                seconds[1] += time_peer(peer, ids[start : start + slice_size])
    rates = " / ".join(f"{len(starts) * slice_size / elapsed:.1f}" for elapsed in seconds)
    print(f"ensemble {seconds[1] / seconds[0]:.2f}x  {rates} per second, Antiphon / eole")


if __name__ == "__main__":
    main()
