"""Stages that generate n-best lists, tune feature weights, rerank and export the system.

`system_config` is always the external form of an untuned `SystemConfig`.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from antiphon.files import read_json, read_lines, write_json, write_lines
from antiphon.progress import suppress_warnings
from antiphon.recipes.config import RerankingOptions
from antiphon.recipes.stages.data import count_lines, read_sources, read_targets
from antiphon.reranking.candidates import Candidate, Weights, ranked
from antiphon.reranking.nbest import format_nbest_lines, read_nbest
from antiphon.reranking.oracle import select_oracle_candidates
from antiphon.reranking.tuning import tune
from antiphon.runtime.devices import get_decoding_runtime
from antiphon.scorers.feature_names import SPLICED, FeatureName
from antiphon.system.config import SystemConfig
from antiphon.system.constraints.copying import has_copied_values
from antiphon.text.languages import Languages
from antiphon.workflow.stage import StageContext

# The number of sources whose n-best lists are saved together, which is also the unit of sharding.
NBEST_BLOCK_SIZE = 500


@suppress_warnings()
def generate_nbest(context: StageContext, system_config: dict[str, Any], corpus: Path) -> None:
    """Write `candidates.nbest`, with a feature for each generator that marks its candidates."""
    indicators = {str(FeatureName(name, "proposed")): 0.0 for name in system_config["generators"]}
    config = _parse_with_weights(system_config, indicators | system_config["weights"])
    system = config.load_system(get_decoding_runtime(context.runtime))

    def generate_block(block: Sequence[tuple[int, str]]) -> Iterator[str]:
        indices, sources = zip(*block, strict=True)
        block_path = context.scratch_directory / f"{indices[0]}-{indices[-1]}.nbest"
        if not block_path.exists():
            lines = map(format_nbest_lines, indices, system.candidates(sources))
            write_lines(block_path, chain.from_iterable(lines))
        return read_lines(block_path)

    indexed_sources = enumerate(read_sources(corpus, system.languages))
    blocks = context.shard.iter_blocks(indexed_sources, NBEST_BLOCK_SIZE, count_lines(corpus))
    output_path = context.output_directory / "candidates.nbest"
    write_lines(output_path, chain.from_iterable(map(generate_block, blocks)))


def read_candidates(
    nbest_path: Path, generators: Sequence[str], features: Sequence[str]
) -> list[list[Candidate]]:
    """Read the n-best lists that a system with only `generators` and `features` would produce."""
    indicators = [str(FeatureName(name, "proposed")) for name in generators]
    indicators += [SPLICED] * (SPLICED in features)

    def is_generated(candidate: Candidate) -> bool:
        return any(candidate.features[indicator] for indicator in indicators)

    return [
        [
            Candidate(candidate.text, {name: candidate.features[name] for name in features})
            for candidate in list(filter(is_generated, candidates)) or candidates
        ]
        for candidates in read_nbest(nbest_path)
    ]


def tune_weights(
    context: StageContext,
    nbest_path: Path | None,
    dev: Path,
    generators: Sequence[str],
    initial_weights: Weights,
    options: RerankingOptions,
    metric_tokenizer: str | None,
    languages: Languages,
) -> None:
    """Write `tuning.json`. Without `nbest_path`, or with one feature, keep `initial_weights`."""
    record: dict[str, Any] = {"weights": initial_weights}
    if nbest_path and len(initial_weights) > 1:
        nbest_lists = read_candidates(nbest_path, generators, list(initial_weights))
        references = [list(read_targets(dev, languages))]
        result = tune(
            nbest_lists,
            references,
            languages[1],
            initial_weights,
            options.folds,
            tokenize=metric_tokenizer,
        )
        record = vars(result)
    write_json(context.output_directory / "tuning.json", record)


def rerank_nbest(
    context: StageContext, nbest_path: Path, generators: Sequence[str], tuning_path: Path
) -> None:
    """Write the best candidate of each list under the tuned weights to `test.txt`."""
    weights = read_json(tuning_path)["weights"]
    nbest_lists = read_candidates(nbest_path, generators, list(weights))
    translations = (ranked(candidates, weights)[0].text for candidates in nbest_lists)
    write_lines(context.output_directory / "test.txt", translations)


def select_oracle(
    context: StageContext,
    nbest_path: Path,
    test: Path,
    metric_tokenizer: str | None,
    languages: Languages,
    translation_path: Path,
) -> None:
    """Write the candidates that maximize BLEU against the references of `test` to `test.txt`.

    The system's translation is a candidate too, since it may be a splice that the lists lack.
    """
    references = [list(read_targets(test, languages))]
    nbest_lists = [
        [*nbest, Candidate(text)]
        for nbest, text in zip(read_nbest(nbest_path), read_lines(translation_path), strict=True)
    ]
    best = select_oracle_candidates(nbest_lists, references, languages[1], metric_tokenizer)
    write_lines(context.output_directory / "test.txt", (candidate.text for candidate in best))


@suppress_warnings()
def finalize_translations(
    context: StageContext,
    reranked_path: Path,
    system_config: dict[str, Any],
    tuning_path: Path,
    corpus: Path,
) -> None:
    """Write the tuned system's exact output to `test.txt`, reusing `reranked_path` where valid.

    Two kinds of n-best list depend on the weights that generated them, so their sources are
    translated again. With placeholder tokens, hypotheses that restore to the same text are listed
    once, with the features of the best. With several segments, candidate k concatenates candidate
    k of each segment. A system with a cascade selects and splices candidates by its weights, so it
    translates every source again.
    """
    config = _parse_with_weights(system_config, read_json(tuning_path)["weights"])
    system = config.load_system(get_decoding_runtime(context.runtime))

    def is_one_plain_segment(source: str) -> bool:
        segments = system.preprocessor.split_segments(source, None)
        return (
            len(segments) == 1
            and segments[0].is_plain
            and not has_copied_values(segments[0], system.languages)
        )

    sources = list(read_sources(corpus, system.languages))
    stale_sources = [
        source for source in sources if system.cascade_size or not is_one_plain_segment(source)
    ]
    replacements = dict(zip(stale_sources, system.translate(stale_sources), strict=True))
    translations = map(replacements.get, sources, read_lines(reranked_path))
    write_lines(context.output_directory / "test.txt", translations)


def export_system(context: StageContext, system_config: dict[str, Any], tuning_path: Path) -> None:
    """Write the self-contained directory `system`, with the tuned weights."""
    config = _parse_with_weights(system_config, read_json(tuning_path)["weights"])
    config.save(context.output_directory / "system")


def _parse_with_weights(system_config: dict[str, Any], weights: Weights) -> SystemConfig:
    return SystemConfig.parse({**system_config, "weights": weights})
