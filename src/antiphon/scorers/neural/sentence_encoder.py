"""A sentence encoder, whose score is the cosine of two embeddings."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from antiphon.errors import AntiphonError
from antiphon.files import read_json
from antiphon.options import Options
from antiphon.pretrained.checkpoint import Checkpoint
from antiphon.scorers.neural.base import NeuralScorerConfig, TokenIds
from antiphon.scorers.neural.bert import (
    TOKENIZER_FILE,
    BertConfig,
    BertScorer,
    convert_bert_weights,
)
from antiphon.scorers.neural.saving import ConvertedScorer

MODULES_FILE = "modules.json"
_POOLING_FLAGS = {"cls_token": "cls", "max_tokens": "max", "mean_tokens": "mean"}


class DenseConfig(Options):
    input_size: int
    output_size: int
    has_bias: bool
    activation: Literal["Tanh", "Identity", "ReLU", "GELU", "Sigmoid"]


class SentenceEncoderConfig(NeuralScorerConfig):
    encoder: BertConfig
    max_length: int
    lowercase: bool
    prompt: str
    """The prefix of every text."""
    pooling: Literal["cls", "max", "mean"]
    dense_layers: list[DenseConfig]


class SentenceEncoder(BertScorer):
    """Compares a hypothesis with its reference if there is one, and otherwise with its source."""

    config_class = SentenceEncoderConfig
    config: SentenceEncoderConfig
    score_range = (0.2, 0.9)
    requires_sources = False

    def __init__(self, config: SentenceEncoderConfig, directory: Path) -> None:
        super().__init__(config, directory)
        self.head = nn.Sequential()
        for dense in config.dense_layers:
            self.head.append(nn.Linear(dense.input_size, dense.output_size, dense.has_bias))
            self.head.append(getattr(nn, dense.activation)())

    def compute_scores(
        self, sources: Sequence[str], hypotheses: Sequence[str], references: Sequence[str] | None
    ) -> list[float]:
        first, second = self.embed_texts([*hypotheses, *(references or sources)]).chunk(2)
        return (first * second).sum(1).tolist()

    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        """Return unit vectors, [texts, size]."""
        inputs = [self.config.prompt + text.strip() for text in texts]
        inputs = [text.lower() for text in inputs] if self.config.lowercase else inputs
        return self.encode_distinct(self._embed_batch, self.tokenize_texts(inputs))

    def _embed_batch(self, batch: list[TokenIds]) -> Tensor:
        pooling = self.config.pooling
        states = deque(self.backbone.iterate_states(batch, pooling == "cls"), 1).pop().float()
        if pooling != "cls":
            reduce = torch.mean if pooling == "mean" else torch.amax
            states = torch.stack([reduce(part, 0) for part in states.split(list(map(len, batch)))])
        return functional.normalize(self.head(states))


class _Module(NamedTuple):
    kind: str
    path: str


def convert_sentence_encoder(checkpoint: Checkpoint) -> ConvertedScorer:
    """Convert a checkpoint in the layout of sentence-transformers."""
    encoder = BertConfig.from_checkpoint(checkpoint)
    pooling_module, dense_modules = _read_modules(checkpoint)
    pooling = checkpoint.read_json(f"{pooling_module.path}/config.json")
    settings = checkpoint.read_optional_json("sentence_bert_config.json")
    tokenizer_limit = checkpoint.read_optional_json("tokenizer_config.json").get("model_max_length")
    max_length = settings.get("max_seq_length") or tokenizer_limit or encoder.max_length
    model_settings = checkpoint.read_optional_json("config_sentence_transformers.json")
    prompt = (model_settings.get("prompts") or {}).get(model_settings.get("default_prompt_name"))
    if prompt and not pooling.get("include_prompt", True):
        raise AntiphonError(f"{checkpoint.name} sets include_prompt=false, which is unsupported.")
    values = {
        "type": "sentence_encoder",
        "checkpoint": checkpoint.name,
        "encoder": encoder,
        "max_length": min(max_length, encoder.max_length),
        "lowercase": bool(settings.get("do_lower_case")),
        "prompt": prompt or "",
        "pooling": _get_pooling_mode(pooling),
        "dense_layers": [_read_dense_config(checkpoint, module) for module in dense_modules],
    }
    config = SentenceEncoderConfig.parse(values, checkpoint.name)
    tokenizer_path = checkpoint.require_file(TOKENIZER_FILE)
    weights = convert_bert_weights(checkpoint.load_weights(), encoder)
    for index, module in enumerate(dense_modules):
        directory = checkpoint.fetch_files([f"{module.path}/*"]) / module.path
        for key, weight in Checkpoint(str(directory), directory, {}).load_weights().items():
            weights[key.replace("linear", f"head.{2 * index}")] = weight
    return ConvertedScorer(SentenceEncoder, config, tokenizer_path, weights)


def _read_modules(checkpoint: Checkpoint) -> tuple[_Module, list[_Module]]:
    """Return the pooling module and the dense modules. Their class names are never imported."""
    entries = read_json(checkpoint.require_file(MODULES_FILE))
    modules = list(map(_parse_module, entries if isinstance(entries, list) else [entries]))
    kinds = [module.kind for module in modules]
    dense_modules = [module for module in modules if module.kind == "Dense"]
    expected = ["Transformer", "Pooling", *["Dense"] * len(dense_modules)]
    if kinds not in (expected, [*expected, "Normalize"]):
        raise AntiphonError(
            f"{MODULES_FILE} of {checkpoint.name} lists {', '.join(kinds)}. The supported "
            "sequence is Transformer, Pooling, any number of Dense, and an optional Normalize."
        )
    return modules[1], dense_modules


def _parse_module(entry: object) -> _Module:
    match entry:
        case {"type": str(class_path), "path": str(path)}:
            is_standard = class_path.startswith("sentence_transformers.")
            kind = class_path.rpartition(".")[2] if is_standard else class_path
            return _Module(kind, Path(path).name)
    return _Module(repr(entry), "")


def _get_pooling_mode(values: dict[str, Any]) -> object:
    """Return `pooling_mode`, which older checkpoints store as one flag per mode."""
    prefix = "pooling_mode_"
    flags = [key.removeprefix(prefix) for key in values if key.startswith(prefix) and values[key]]
    return values.get("pooling_mode") or "+".join(_POOLING_FLAGS.get(flag, flag) for flag in flags)


def _read_dense_config(checkpoint: Checkpoint, module: _Module) -> dict[str, Any]:
    values = checkpoint.read_json(f"{module.path}/config.json")
    if values.get("use_residual"):
        raise AntiphonError(f"{checkpoint.name} sets use_residual=true, which is unsupported.")
    return {
        "input_size": values["in_features"],
        "output_size": values["out_features"],
        "has_bias": values.get("bias", True),
        "activation": values.get("activation_function", "Tanh").rpartition(".")[2],
    }
