"""The cost of each step of a build's report, in training and in decoding."""

from collections.abc import Mapping, Sequence

from antiphon.recipes.dag.build import BuildGraph
from antiphon.search.options import SearchOptions
from antiphon.workflow.stage import Stage, StageResult, topological_sort


def list_step_costs(
    graph: BuildGraph, results: Mapping[Stage, StageResult], best_model: Stage
) -> list[dict[str, float]]:
    """Return the costs of `best_model`, of each of `graph.ablation_stages` and of the system."""
    recipe = graph.training.recipe
    primary = recipe.generators[:1]

    def compute_cost(models: Sequence[Stage], candidate_count: int) -> dict[str, float]:
        # A model also depends on those that it starts from, or that back-translate for it.
        trained = set(topological_sort(models)) & set(graph.model_stages)
        return {
            "training_seconds": sum(results[stage].seconds for stage in trained),
            "decoder_passes": len(models) * candidate_count,
        }

    def compute_system_cost(generators: list[str], scorers: list[str]) -> dict[str, float]:
        names = dict.fromkeys([*generators, *scorers])
        models = [model for name in names for model in graph.models[name].values()]
        return compute_cost(models, recipe.search.beam_size * len(generators))

    steps = {title: (generators, scorers) for title, generators, scorers in graph.reranking_steps}
    all_scorers = [name for _, scorers in steps.values() for name in scorers]
    return [
        compute_cost([best_model], SearchOptions().beam_size),
        *(compute_system_cost(*steps.get(title, (primary, []))) for title in graph.ablation_stages),
        compute_system_cost(recipe.generators, all_scorers),
    ]
