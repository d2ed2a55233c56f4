"""Deciding whether a build's budget goes to one model or to the recipe's ensembles.

Combining models pays only once each has seen the corpus several times. Before that, one model
that is trained on all devices is better, and also decodes faster.
"""

from collections.abc import Iterator, Sequence

from antiphon.corpus.reading import read_pairs
from antiphon.files import PathLike
from antiphon.progress import suppress_warnings
from antiphon.recipes.config import ModelCounts, Recipe
from antiphon.recipes.dag.training import TrainingStages
from antiphon.recipes.size_limits import count_bytes
from antiphon.runtime.config import Runtime
from antiphon.text.languages import Languages
from antiphon.training.launcher import get_world_size
from antiphon.training.planning import CorpusSize, estimate_epochs

_MIN_ENSEMBLE_EPOCHS = 3


def get_single_model_recipe(recipe: Recipe) -> Recipe | None:
    """Return `recipe` with one left-to-right model, or None if its settings need its own counts."""
    training, experiments = recipe.training, recipe.experiments
    has_fixed_length = training.steps or training.epochs
    compares_ensembles = experiments.ensemble_sizes or experiments.recipes
    if not recipe.models.auto or has_fixed_length or compares_ensembles:
        return None
    if "L2R" not in recipe.generators:
        return None
    return recipe.with_updates(models=ModelCounts(seed=recipe.models.seed))


def can_afford_ensembles(training: TrainingStages, worker: Runtime) -> bool:
    """Return whether each model of `training`, on one `worker`, would train for enough epochs."""
    assert training.time_budget is not None
    recipe, seconds = training.recipe, training.time_budget.estimated_seconds_per_model
    for corpus in _measure_prefixes(training.train, training.languages, training.encoding):
        epochs = estimate_epochs(
            corpus, recipe.training, recipe.text.vocabulary, seconds, worker, get_world_size(worker)
        )
        if epochs < _MIN_ENSEMBLE_EPOCHS:
            return False  # The rest of a large corpus need not be read.
    return True


def _measure_prefixes(
    corpora: Sequence[PathLike], languages: Languages, encoding: str
) -> Iterator[CorpusSize]:
    """Yield the size of the first 2^k pairs for growing k, and then the size of all."""
    pair_count = byte_count = 0
    next_count = 1 << 16
    with suppress_warnings():  # The stage that imports the corpora reports them.
        for corpus in corpora:
            for pair in read_pairs(corpus, languages, encoding):
                pair_count += 1
                byte_count += count_bytes(pair)
                if pair_count == next_count:
                    next_count *= 2
                    yield CorpusSize(pairs=pair_count, bytes=byte_count)
    if pair_count:
        yield CorpusSize(pairs=pair_count, bytes=byte_count)
