"""Sharded decoding stages, compared with the same stages run in one piece."""

import pytest
from fixtures import LANGUAGES, generate_toy_pairs, save_random_model, write_toy_corpus

from antiphon.files import write_lines
from antiphon.recipes.config import BackTranslationOptions
from antiphon.recipes.stages.backtranslation import backtranslate_text
from antiphon.recipes.stages.reranking import generate_nbest
from antiphon.recipes.stages.translation import distill_corpus
from antiphon.runtime.config import Runtime
from antiphon.search.options import SearchOptions
from antiphon.system.config import SystemConfig
from antiphon.system.system import System
from antiphon.workflow.execution import execute_shard, execute_stage, is_shard_done
from antiphon.workflow.layout import load_result
from antiphon.workflow.sharding import Shard


@pytest.fixture
def arguments_by_function(tmp_path):
    corpus, model = write_toy_corpus(tmp_path / "test", 23), save_random_model(tmp_path / "model")
    reverse = save_random_model(tmp_path / "reverse", languages=LANGUAGES[::-1])
    write_lines(tmp_path / "mono", (target for _, target in generate_toy_pairs(23)))
    config = {
        "ensembles": {"L2R": [model], "T2S": [reverse]},
        "generators": ["L2R"],
        "weights": {"L2R": 1, "T2S": 1},
    }
    SystemConfig.parse(config).save(tmp_path / "system")
    sampling = BackTranslationOptions(search=SearchOptions(sample=5), tagged=True)
    return {
        generate_nbest: {"system_config": config, "corpus": corpus},
        distill_corpus: {
            "corpus": corpus,
            "teacher": tmp_path / "system",
            "augment": True,
            "languages": LANGUAGES,
        },
        backtranslate_text: {
            "text_path": tmp_path / "mono",
            "model_directory": reverse,
            "options": sampling,
            "languages": LANGUAGES,
        },
    }


@pytest.mark.parametrize("function", [generate_nbest, distill_corpus, backtranslate_text])
def test_merged_shards_equal_unsharded_output(
    function, arguments_by_function, tmp_path, monkeypatch
):
    for name in (
        "recipes.stages.translation",
        "recipes.stages.backtranslation",
        "system.backtranslation",
    ):
        monkeypatch.setattr(f"antiphon.{name}.TRANSLATION_CHUNK_SIZE", 5)
    monkeypatch.setattr("antiphon.recipes.stages.reranking.NBEST_BLOCK_SIZE", 5)
    arguments, runtime = arguments_by_function[function], Runtime(device="cpu", threads=1)
    unsharded, sharded = tmp_path / "unsharded", tmp_path / "sharded"
    execute_stage(function, arguments, unsharded, runtime)
    for shard in reversed(Shard(0, 3).siblings):
        assert not is_shard_done(sharded, shard)
        execute_shard(function, arguments, sharded, runtime, shard)
        assert is_shard_done(sharded, shard)
    # Merging must decode nothing.
    monkeypatch.delattr(System, "translate")
    monkeypatch.delattr(System, "candidates")
    execute_stage(function, arguments, sharded, runtime)
    assert load_result(sharded).digests == load_result(unsharded).digests
