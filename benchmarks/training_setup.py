"""Setup for the training benchmarks: a corpus in both toolkits' formats, and eole's config."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from antiphon.corpus.reading import read_pairs
from antiphon.files import write_json, write_lines
from antiphon.models.config import TransformerConfig
from antiphon.runtime.config import Runtime
from antiphon.text.languages import Languages, Pair
from antiphon.text.tokenizers.registry import (
    TextOptions,
    load_tokenizer,
    save_tokenizer,
    train_tokenizer,
)
from antiphon.training.batching import CorpusMixture
from antiphon.training.dataset import EncodedCorpus, encode_corpus
from antiphon.training.distributed import Communicator
from antiphon.training.initialization import initialize_model, prepare_for_training
from antiphon.training.options import TrainingPlan
from antiphon.training.train_step import TrainingContext

PEER_SCRIPT = Path(__file__).with_name("training_peer.py")
# Antiphon makes glibc reuse freed buffers. That speeds up eole too, so both get these settings.
ENVIRONMENT = os.environ | {
    "OMP_NUM_THREADS": "1",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
    "MALLOC_MMAP_THRESHOLD_": str(1 << 30),
}
EOLE_PRECISIONS = {
    "float32": {"compute_dtype": "fp32"},
    "mixed": {"compute_dtype": "bf16", "use_amp": True},
    "pure bfloat16": {"compute_dtype": "bf16", "use_amp": False},
}


def has_eole(python: str) -> bool:
    program = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('eole'))"
    command = [python, "-P", "-c", program]  # -P ignores a local directory named eole
    if missing := not Path(python).exists() or subprocess.run(command).returncode:
        print(f"Skipping eole, which is not installed for {python}; pass --eole PYTHON.")
    return not missing


def generate_synthetic_pairs(pair_count: int, vocab_size: int, length: int) -> list[Pair]:
    """Generate sentence pairs of about `length` words, whose frequencies follow Zipf's law."""
    rng, weights = np.random.default_rng(0), 1 / np.arange(1, vocab_size + 1)
    lengths = rng.gamma(9, length / 9, pair_count)[:, None] * rng.uniform(
        0.85, 1.15, (pair_count, 2)
    )
    ends = np.cumsum(lengths.astype(int).clip(1, 150))
    words = rng.choice(vocab_size, ends[-1], p=weights / weights.sum())
    words[rng.choice(len(words), vocab_size, replace=False)] = np.arange(vocab_size)
    lines = [" ".join(f"w{word}" for word in line.tolist()) for line in np.split(words, ends[:-1])]
    return list(zip(lines[::2], lines[1::2], strict=True))


def write_encoded_corpus(
    corpus: str | None,
    languages: Languages,
    vocab_size: int,
    work_directory: Path,
    length: int = 15,
) -> None:
    """Encode `corpus` with a joint vocabulary. eole reads the same ids, written as words."""
    if corpus:
        pairs, options = list(read_pairs(corpus, languages)), TextOptions()
    else:
        pairs, options = (
            generate_synthetic_pairs(20_000, vocab_size, length),
            TextOptions(kind="words"),
        )
    lines = [side for pair in pairs for side in pair]
    save_tokenizer(
        tokenizer := train_tokenizer(lines, languages[1], vocab_size, options),
        work_directory / "tokenizer",
    )
    encode_corpus(pairs, (tokenizer, tokenizer), 200, work_directory)
    encoded = EncodedCorpus.open(work_directory)
    loaded = encoded.read_pairs(np.arange(len(encoded)))
    ids = loaded.sources.to_lists(), loaded.targets.to_lists()
    for name, side in zip(("source", "target"), ids, strict=True):
        write_lines(
            work_directory / f"{name}.txt", (" ".join(map(str, sentence)) for sentence in side)
        )
        # eole adds four special tokens.
        write_lines(work_directory / f"{name}.vocabulary", map(str, range(4, tokenizer.vocab_size)))


def create_context(
    work_directory: Path, plan: TrainingPlan, runtime: Runtime, communicator: Communicator
) -> TrainingContext:
    tokenizer, corpus = (
        load_tokenizer(work_directory / "tokenizer"),
        EncodedCorpus.open(work_directory),
    )
    model = initialize_model(
        plan,
        data := CorpusMixture.from_corpora([corpus]),
        (tokenizer, tokenizer),
        ("xx", "yy"),
        False,
        1,
    )
    prepare_for_training(model, plan, runtime)
    return TrainingContext(model, plan, data, corpus, 1, communicator)


def create_eole_command(
    python: str, mode: str, work_directory: Path, architecture: TransformerConfig, **training: Any
) -> list[object]:
    """Return a command that trains `architecture` on the text files in `work_directory`."""
    files = {
        "path_src": str(work_directory / "source.txt"),
        "path_tgt": str(work_directory / "target.txt"),
    }
    settings = {
        "data": {"corpus": files},
        "src_vocab": str(work_directory / "source.vocabulary"),
        "tgt_vocab": str(work_directory / "target.vocabulary"),
        "seed": 1,
        "model": {
            "architecture": "transformer",
            "layers": architecture.encoder_layers,
            "hidden_size": architecture.hidden_size,
            "heads": architecture.head_count,
            "transformer_ff": architecture.ffn_size,
            "share_decoder_embeddings": True,
            "rope_config": {"rotary_theta": 10000},
            "embeddings": {
                "word_vec_size": architecture.hidden_size,
                "position_encoding_type": "Rotary",
            },
        },
        "training": {
            "model_path": str(work_directory / "eole"),
            "save_checkpoint_steps": 0,
            "num_workers": 0,
            "bucket_size": 16384,
            "batch_type": "tokens",
            "normalization": "tokens",
            "optim": "adamw",
            "adam_beta2": 0.98,
            "learning_rate": 0.001,
            "max_grad_norm": 1,
            "param_init_method": "xavier_uniform",
            "label_smoothing": 0.1,
            "dropout": [0.0],
            "attention_dropout": [0.0],
            "log_attention_entropy": False,
            **training,
        },
    }
    name = abs(hash(json.dumps(settings)))
    write_json(work_directory / f"{name}.json", settings)
    return [python, PEER_SCRIPT, mode, work_directory / f"{name}.json"]
