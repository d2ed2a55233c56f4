"""Parsing a time budget, and dividing it among the stages of a run."""

import math
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from antiphon.corpus.reading import read_corpora, read_pairs
from antiphon.errors import AntiphonError
from antiphon.recipes.config import Recipe
from antiphon.recipes.size_limits import count_bytes, estimate_decoding_cost
from antiphon.reranking.phrase_cooccurrence import SAMPLE_BYTES
from antiphon.scorers.feature_names import SPLICED
from antiphon.system.splicing import MAX_SPLICES
from antiphon.text.languages import Languages
from antiphon.training.dataset import EncodedCorpus

_SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3600, "d": 86400}
# Validation, checkpoints and compilation add this fraction to the time of the training steps.
_TRAINING_OVERHEAD = 0.06
# One decoding step for this many hypotheses takes as long as training on one token.
_DECODED_ROWS_PER_TRAINING_TOKEN = 5.5
_BUILD_FIXED_SECONDS = 12
# Initializing a model, and starting its other ranks.
_START_SECONDS = 3
# Feature models are counted on a sample of the corpus, and the report's statistics on all of it.
_SAMPLE_BYTES_PER_SECOND = {"coverage": 1.5e6, "ngram": 6e6}
_CORPUS_BYTES_PER_SECOND = 4.5e6


@dataclass(frozen=True)
class TimeBudget:
    total_seconds: float
    # A `time.time` value. None, as when stages wait in a queue, starts the clock at planning.
    deadline: float | None
    round_count: float = 1  # the number of models that are trained sequentially
    # The costs after training:
    fixed_seconds: float = 1.5
    decoded_rows_per_dev_token: float = 7
    seconds_per_sample_byte: float = 0
    seconds_per_corpus_byte: float = 0
    concurrency: int = 1  # the number of stages that run at a time
    # Whether the devices of all of a build's workers train its one model.
    pools_devices: bool = False

    @classmethod
    def from_recipe(
        cls,
        recipe: Recipe,
        has_monolingual_text: bool,
        concurrency: int,
        total_seconds: float,
        deadline: float | None,
        pools_devices: bool = False,
    ) -> Self:
        """Create the budget of a build that runs `concurrency` stages at a time."""
        counts = recipe.models.by_ensemble
        model_count, reverse_count = sum(counts.values()), counts.get("T2S", 0)
        round_count: float = math.ceil(model_count / concurrency)
        if has_monolingual_text:
            # First the reverse model and the baseline, then back-translation, then the others.
            other_count = model_count - min(1, reverse_count)
            round_count = math.ceil(2 / concurrency) + 0.2 + math.ceil(other_count / concurrency)
        beam_size, features = recipe.search.beam_size, recipe.features
        # Each forward model decodes dev and test at beam size 5, and one ensemble decodes test.
        ensemble_size = counts[recipe.generators[0]]
        ensemble_rows = beam_size * ensemble_size if ensemble_size > 1 else 0
        rows = 2 * 5 * (model_count - reverse_count) + ensemble_rows
        # The system decodes test, again in part or through a cascade, and dev if it is tuned.
        candidate_count = beam_size * len(recipe.generators) + MAX_SPLICES * (SPLICED in features)
        test_passes = 1.6 if model_count > 1 and "coverage" in features else 1.2
        system_rows = (test_passes + recipe.reranking.tune) * candidate_count * model_count
        # Pooled steps are timed on all workers, which decode about as fast together.
        rows_per_token = (rows + system_rows) / (1 if pools_devices else concurrency)
        speeds = [speed for name, speed in _SAMPLE_BYTES_PER_SECOND.items() if name in features]
        # With a second worker, counting overlaps preprocessing and ends before the plan is made.
        counts_later = concurrency == 1
        return cls(
            total_seconds,
            deadline,
            round_count,
            _BUILD_FIXED_SECONDS,
            rows_per_token,
            seconds_per_sample_byte=counts_later * sum(1 / speed for speed in speeds),
            seconds_per_corpus_byte=counts_later / _CORPUS_BYTES_PER_SECOND,
            concurrency=concurrency,
            pools_devices=pools_devices,
        )

    @property
    def estimated_seconds_per_model(self) -> float:
        """A rough estimate, for use before anything has been timed."""
        return 0.75 * self.total_seconds / self.round_count

    @property
    def is_half_spent(self) -> bool:
        return self.deadline is not None and self.deadline - time.time() < self.total_seconds / 2

    def estimate_post_training_seconds(
        self, step_seconds: float, batch_tokens: int, dev_tokens: int, corpus_bytes: int
    ) -> float:
        """Estimate the time to decode dev and test, count feature models and write the report."""
        decoded_rows = self.decoded_rows_per_dev_token * dev_tokens
        return (
            self.fixed_seconds
            + decoded_rows / _DECODED_ROWS_PER_TRAINING_TOKEN / batch_tokens * step_seconds
            + self.seconds_per_sample_byte * min(corpus_bytes, SAMPLE_BYTES)
            + self.seconds_per_corpus_byte * corpus_bytes
        )

    def compute_max_steps(
        self, step_seconds: float, batch_tokens: int, dev_tokens: int, corpus_bytes: int
    ) -> float:
        """Return the number of training steps per model that fit in the remaining time."""
        seconds = self.total_seconds if self.deadline is None else self.deadline - time.time()
        seconds -= self.estimate_post_training_seconds(
            step_seconds, batch_tokens, dev_tokens, corpus_bytes
        )
        seconds -= self.round_count * _START_SECONDS
        # If fixed costs use up the budget, exceeding it is better than leaving models untrained.
        seconds = max(seconds, self.total_seconds / 4)
        return seconds / self.round_count / estimate_training_seconds(1, step_seconds)


def split_budget(
    recipe: Recipe,
    has_monolingual_text: bool,
    concurrency: int,
    seconds: float,
    start_time: float | None,
    pools_devices: bool,
) -> tuple[TimeBudget, TimeBudget]:
    """Return the budgets of the system and of its student, which have deadlines if `start_time`."""
    phase_seconds = seconds / 2 if recipe.student.enabled else seconds
    deadline = start_time and start_time + phase_seconds
    return (
        TimeBudget.from_recipe(
            recipe, has_monolingual_text, concurrency, phase_seconds, deadline, pools_devices
        ),
        TimeBudget(phase_seconds, start_time and start_time + seconds, pools_devices=pools_devices),
    )


def estimate_held_out_tokens(
    encoded_dev: Path, corpora: Sequence[Path], languages: Languages
) -> int:
    """Return the mean target tokens of the held-out `corpora`, weighted by their decoding cost.

    The first of `corpora` is dev, from which the tokens for each byte are taken.
    """
    dev_bytes = sum(map(count_bytes, read_pairs(corpora[0], languages)))
    mean_cost = sum(map(estimate_decoding_cost, read_corpora(corpora, languages))) / len(corpora)
    return round(EncodedCorpus.open(encoded_dev).target_token_count * mean_cost / dev_bytes)


def estimate_training_seconds(steps: float, step_seconds: float) -> float:
    return steps * step_seconds * (1 + _TRAINING_OVERHEAD)


def parse_budget(budget: str | float | None) -> float | None:
    """Return the seconds in `budget`: a number of seconds, or text such as `90s` or `1h30m`."""
    if budget is None:
        return None
    if isinstance(budget, str):
        terms = re.findall(r"(\d+(?:\.\d+)?)([smhd])", budget)
        is_valid = "".join(map("".join, terms)) == budget
        seconds = sum(float(value) * _SECONDS_PER_UNIT[unit] for value, unit in terms) * is_valid
    else:
        seconds = budget
    if not 0 < seconds < 1e9:
        raise AntiphonError(
            f"--budget {budget}: expected a duration with its unit, as in 90s, 8m or 1h30m."
        )
    return float(seconds)
