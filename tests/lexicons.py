"""A deterministic model without weights, which translates word by word in reverse order."""

from dataclasses import dataclass

import torch
from fixtures import ARCHITECTURE, LANGUAGES, WORDS
from torch import nn

from antiphon.models.base import Network
from antiphon.models.model import Model, ModelConfig
from antiphon.search.ensemble import Ensemble
from antiphon.search.options import SearchOptions
from antiphon.system.system import System
from antiphon.text.tokenizers.whitespace import WhitespaceTokenizer

COPIED_WORDS = ["X", "Y", "Z", "47", "38", "&", "%", "no", "END", "word", "hound"]
_TARGETS = list(dict.fromkeys([*WORDS.values(), *COPIED_WORDS, "thing", "max_size", "%s"]))


@dataclass
class _State:
    rows: list[list[int]]  # the tokens that each row has yet to generate

    def reorder(self, parents):
        self.rows = [self.rows[parent] for parent in parents]


class _Lexicon(Network):
    def __init__(self, table, vocab_size, backwards):
        super().__init__()
        self.output, self.unused = nn.Identity(), nn.Parameter(torch.zeros(1))
        self._table, self._vocab_size, self._backwards = table, vocab_size, backwards

    def initialize_weights(self):
        raise NotImplementedError

    def forward(self, sources, inputs):
        raise NotImplementedError

    def encode(self, sources):
        rows = []
        for offset, length in zip(sources.offsets, sources.lengths, strict=False):
            ids = sources.tokens[offset : offset + length].tolist()
            row = [token for source_id in ids for token in self._table.get(source_id, ())]
            rows.append(row[::-1] if self._backwards else row)
        return _State(rows)

    def decode_step(self, state, tokens):
        logits = -torch.arange(self._vocab_size).expand(len(tokens), -1) / 100
        for row, token in enumerate(tokens.tolist()):
            remaining = state.rows[row] = list(state.rows[row])
            if token in remaining:
                remaining.remove(token)
            logits[row, remaining] = 6
            logits[row, remaining[0] if remaining else 0] = 12
        return logits


def create_lexicon_model(overrides=None, right_to_left=False, backwards=True, **config):
    """`habits` maps words to other translations: "" drops it, and "X X" repeats it."""
    words = {**WORDS, **{word: word for word in COPIED_WORDS}, **(overrides or {})}
    source, target = WhitespaceTokenizer(list(words)), WhitespaceTokenizer(_TARGETS)
    table = {source.encode(word)[0]: target.encode(text) for word, text in words.items()}
    network = _Lexicon(table, target.vocab_size, backwards != right_to_left)
    config = ModelConfig(
        right_to_left=right_to_left, architecture=ARCHITECTURE, **{"languages": LANGUAGES, **config}
    )
    return Model(config, network, source, target)


def create_system(*ensembles, weights=None, beam=2):
    """Each list of models is a generator, named G0, G1 and so on."""
    named = {f"G{source_id}": Ensemble(models) for source_id, models in enumerate(ensembles)}
    return System(named, named, weights, SearchOptions(beam_size=beam))


def create_lexicon_system(overrides=None, beam=1, **options):
    return create_system([create_lexicon_model(overrides, **options)], beam=beam)
