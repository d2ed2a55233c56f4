"""Initialization of a new model, and preparation of any model for training."""

import numpy as np
import torch

from antiphon.models.base import Network
from antiphon.models.model import Model, ModelConfig, create_network
from antiphon.models.rnn import RNN
from antiphon.models.transformer import Transformer
from antiphon.nn.backends import apply_backend
from antiphon.ragged import Ragged
from antiphon.runtime.config import Runtime
from antiphon.runtime.memory import configure_allocator
from antiphon.text.tokenizers.base import Tokenizer
from antiphon.training.batching import CorpusMixture
from antiphon.training.dataset import EncodedPairs
from antiphon.training.options import TrainingPlan
from antiphon.training.pmi_embeddings import initialize_pmi_embeddings

# Sources up to this many tokens are never split: a model generalizes better than splitting does.
_MIN_SPLIT_LENGTH = 64
_BIGRAM_SAMPLE_PAIRS = 150_000


def initialize_model(
    plan: TrainingPlan,
    data: CorpusMixture,
    tokenizers: tuple[Tokenizer, Tokenizer],
    languages: tuple[str, str],
    right_to_left: bool,
    seed: int,
) -> Model:
    """Create a model with `plan.architecture`, initialized from `seed` and statistics of `data`."""
    source, target = tokenizers
    samples = [corpus.read_pairs(corpus.sample_indices()) for corpus in data.corpora]
    max_source_length = max(np.quantile(pairs.sources.lengths, 0.999) for pairs in samples)
    ratio = max(
        np.quantile(pairs.targets.lengths / pairs.sources.lengths, 0.99) for pairs in samples
    )
    config = ModelConfig(
        languages=languages,
        right_to_left=right_to_left,
        architecture=plan.architecture,
        decoder_prefix=(target.eos_id,),
        max_source_length=max(_MIN_SPLIT_LENGTH, int(max_source_length)),
        length_ratio=max(1.5, round(float(ratio), 2)),
    )
    torch.manual_seed(seed)
    network = create_network(plan.architecture, source.vocab_size, target.vocab_size)
    network.initialize_weights()
    sample = EncodedPairs.concatenate(samples)
    _initialize_from_corpus(network, plan, [sample.sources, sample.targets], target)
    if isinstance(network, Transformer):
        _select_bigrams(network, data, right_to_left)
    return Model(config, network, source, target)


def _select_bigrams(network: Transformer, data: CorpusMixture, right_to_left: bool) -> None:
    """Give the bigram embeddings, if there are any, to the most frequent bigrams of `data`."""
    source_table, target_table = network.encoder.bigram_embedding, network.decoder.bigram_embedding
    if source_table is None or target_table is None:
        return
    pairs = EncodedPairs.concatenate(
        [corpus.read_pairs(corpus.sample_indices(_BIGRAM_SAMPLE_PAIRS)) for corpus in data.corpora]
    )
    source_table.select_bigrams(pairs.sources)
    target_table.select_bigrams(
        pairs.targets.reverse_sentences() if right_to_left else pairs.targets
    )


@torch.no_grad()
def _initialize_from_corpus(
    network: Network, plan: TrainingPlan, sides: list[Ragged], target: Tokenizer
) -> None:
    """Set the output bias to target log frequencies, and the embeddings from PMI."""
    counts = np.bincount(sides[1].tokens, minlength=target.vocab_size) + 0.5
    counts[target.eos_id] += len(sides[1].lengths)
    assert network.output.bias is not None
    if network.has_output_bias:
        network.output.bias[:] = torch.from_numpy(np.log(counts) - np.log(counts).mean())
    torch.set_num_threads(1)  # for bit-identical results on every rank and in every run
    if isinstance(network, Transformer):
        initialize_pmi_embeddings([network.encoder.embedding, network.output.weight], sides)
        network.initialize_cross_attention_as_copy()
    # With SGD or Adam, an RNN starts from random weights, as in the papers.
    elif isinstance(network, RNN) and plan.optimizer == "muon":
        config = network.config
        if config.embedding_size == config.hidden_size and not config.initial_range:
            initialize_pmi_embeddings([network.source_embedding, network.output.weight], sides)
            network.initialize_source_path_as_copy()


def prepare_for_training(model: Model, plan: TrainingPlan, runtime: Runtime) -> None:
    """Configure this process for `runtime`, and apply the training backend to `model.network`."""
    device = runtime.resolve_device()
    if device.startswith("cuda:"):
        torch.cuda.set_device(device)  # seeding applies to the current device
    torch.set_num_threads(min(plan.threads, runtime.thread_count))
    configure_allocator()
    apply_backend(model.network, device, plan.precision, training=True)
    model.network.set_dropout(plan.dropout)
