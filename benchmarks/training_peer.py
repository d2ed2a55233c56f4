"""eole's side of the training benchmarks. This runs in eole's own environment.

python training_peer.py rounds CONFIG   train in timed rounds, as `training.py` directs
python training_peer.py train CONFIG    train to the end
python training_peer.py predict CONFIG  translate
"""

import json
import sys
from pathlib import Path
from unittest.mock import patch

import torch
from eole.bin.run.predict import predict
from eole.bin.run.train import train
from eole.config.run import PredictConfig, TrainConfig
from torch.optim import _muon
from training_rounds import RoundTimer


def run_muon_in_float32() -> None:
    """Replace the bfloat16 of torch's Muon, which a CPU without that type has to emulate."""
    with_float32 = patch("torch.bfloat16", torch.float32)
    _muon._zeropower_via_newtonschulz = with_float32(_muon._zeropower_via_newtonschulz)


def train_in_rounds(config: TrainConfig) -> None:
    from eole.trainer import Trainer

    timer, step = RoundTimer(on_gpu=bool(config.training.gpu_ranks)), Trainer._train_step

    def run_timed_step(trainer, batches, normalization, total, *args, **kwargs):
        before = total.n_tokens
        step(trainer, batches, normalization, total, *args, **kwargs)
        timer.record_step(total.n_tokens - before)

    Trainer._train_step = run_timed_step
    train(config)


if __name__ == "__main__":
    mode, settings = sys.argv[1], json.loads(Path(sys.argv[2]).read_text())
    if mode == "predict":
        predict(PredictConfig(**settings))
    else:
        if settings["training"]["compute_dtype"] == "fp32":
            run_muon_in_float32()
        (train_in_rounds if mode == "rounds" else train)(TrainConfig(**settings))
