"""A synthetic language pair, and tiny models for it."""

import random

import torch

from antiphon.corpus.reading import write_pairs
from antiphon.models.config import RNNConfig, TransformerConfig
from antiphon.models.model import Model, ModelConfig, create_network
from antiphon.models.serialization import save_model
from antiphon.nn.bigram_embedding import BigramEmbedding
from antiphon.ragged import Ragged
from antiphon.text.tokenizers.spm import SentencePieceTokenizer
from antiphon.text.tokenizers.whitespace import WhitespaceTokenizer

LANGUAGES = ("xx", "yy")
WORDS = dict(
    zip(
        ["ka", "mi", "to", "su", "ne", "ho", "ra", "yu", "po", "ge", "zi", "wa"],
        ["red", "cat", "sun", "big", "old", "sea", "dog", "run", "hat", "ice", "map", "owl"],
        strict=True,
    )
)
ARCHITECTURE = TransformerConfig(
    hidden_size=32, ffn_size=64, head_count=2, head_dim=16, encoder_layers=1, decoder_layers=2
)
ARCHITECTURES = {
    "transformer": ARCHITECTURE,
    "bigrams": ARCHITECTURE.with_updates(bigram_rows=100),
    "t5-like": ARCHITECTURE.with_updates(
        positions="relative", norm="rms", affine_norms=True, activation="gated_gelu"
    ),
    "marian-like": ARCHITECTURE.with_updates(
        positions="sinusoidal",
        norm_after_residual=True,
        affine_norms=True,
        biases=True,
        activation="silu",
        tied_output=False,
    ),
    "luong": RNNConfig(style="opennmt", embedding_size=20, hidden_size=40, layers=2),
    "bahdanau": RNNConfig(
        style="sockeye",
        embedding_size=32,
        hidden_size=32,
        layers=2,
        layer_norm=True,
        tied_output=True,
    ),
}
# Settings for an equally small network, for `train` and `build`.
SETTINGS = [
    "training.preset=tiny",
    "training.shape={width=32, feed_forward=64, heads=2, head_size=16}",
    "training.batch_tokens=250",
]
SET_FLAGS = [part for setting in SETTINGS for part in ("--set", setting)]


def generate_toy_pairs(pair_count, seed=0):
    """Return sentence pairs whose target is a word-for-word translation of the source."""
    rng = random.Random(seed)
    sources = [rng.sample(sorted(WORDS), rng.randint(2, 7)) for _ in range(pair_count)]
    return [(" ".join(words), " ".join(map(WORDS.get, words))) for words in sources]


def write_toy_corpus(prefix, pair_count, seed=0):
    write_pairs(prefix, LANGUAGES, generate_toy_pairs(pair_count, seed))
    return prefix


def create_random_model(
    seed=0,
    architecture=ARCHITECTURE,
    right_to_left=False,
    languages=LANGUAGES,
    tokenizers=None,
    subwords=False,
    **config_fields,
):
    """Create an untrained model with weights large enough for non-uniform predictions."""
    if tokenizers is None:
        sides = list(zip(*generate_toy_pairs(100), strict=True))
        tokenizer_class = SentencePieceTokenizer if subwords else WhitespaceTokenizer
        tokenizers = [
            tokenizer_class.from_corpus(lines, 400)
            for lines in sides[:: 1 if languages[0] <= languages[1] else -1]
        ]
    torch.manual_seed(seed)
    network = (
        create_network(architecture, tokenizers[0].vocab_size, tokenizers[1].vocab_size)
        .requires_grad_(False)
        .eval()
    )
    for weight in network.parameters():
        weight.normal_(std=weight.shape[1] ** -0.5 * 1.5 if weight.dim() == 2 else 0.7)
    network.output.bias[tokenizers[1].eos_id] += 2
    for table in filter(lambda module: isinstance(module, BigramEmbedding), network.modules()):
        table.select_bigrams(Ragged.from_sequences(torch.randint(14, (40, 5)).tolist()))
    config = ModelConfig(
        languages=languages, right_to_left=right_to_left, architecture=architecture, **config_fields
    )
    return Model(config, network, *tokenizers, name=f"model {seed}")


def save_random_model(directory, **options):
    """Save `create_random_model(**options)` and return `directory`."""
    save_model(create_random_model(**options), directory)
    return directory
