import time
from types import SimpleNamespace

from fixtures import LANGUAGES, generate_toy_pairs, save_random_model, write_toy_corpus

from antiphon.corpus.reading import read_pairs
from antiphon.files import read_json, write_json
from antiphon.recipes.stages.training import plan_model_size
from antiphon.recipes.stages.translation import distill_corpus
from antiphon.recipes.time_budget import TimeBudget
from antiphon.runtime.config import Runtime
from antiphon.search.options import SearchOptions
from antiphon.system.config import SystemConfig
from antiphon.system.distillation import augment_sources, generate_distillation_pairs
from antiphon.system.serialization import load
from antiphon.training.options import TrainOptions
from antiphon.workflow.stage import StageContext


def test_only_similar_references_are_added(tmp_path):
    system = SimpleNamespace(
        search=SearchOptions(), translate=lambda lines, **_: ["It is raining."] * len(lines)
    )
    pairs = [("a", "It's raining."), ("b", "Buy now!"), ("c", "")]
    translations = [(source, "It is raining.") for source in "abc"]
    assert list(generate_distillation_pairs(system, pairs, False, tmp_path)) == translations
    assert sorted(generate_distillation_pairs(system, pairs, True, tmp_path)) == sorted(
        [*translations, pairs[0]]
    )


def test_augmentation_stops_at_half_of_budget(tmp_path):
    corpus, reverse = write_toy_corpus(tmp_path / "corpus", 9), {"languages": LANGUAGES[::-1]}
    models = {
        "L2R": [save_random_model(tmp_path / "a")],
        "T2S": [save_random_model(tmp_path / "b", **reverse)],
    }
    SystemConfig(ensembles=models, generators=["L2R"]).save(teacher := tmp_path / "system")

    def distill_sources(seconds_left):
        (output_directory := tmp_path / str(seconds_left) / "output").mkdir(parents=True)
        time_budget = TimeBudget(1000, time.time() + seconds_left)
        context = StageContext(
            output_directory, output_directory.with_name("scratch"), Runtime(threads=1)
        )
        distill_corpus(context, corpus, teacher, True, LANGUAGES, time_budget)
        return {source for source, _ in read_pairs(output_directory / "pairs", LANGUAGES)}

    assert (
        {source for source, _ in read_pairs(corpus, LANGUAGES)}
        == distill_sources(499)
        < distill_sources(1000)
    )


def test_single_model_adds_new_sources_every_round(tmp_path):
    teacher, pairs = load(save_random_model(tmp_path / "a"), threads=1), generate_toy_pairs(20)
    rounds = [
        list(augment_sources(teacher, pairs, round_index, tmp_path)) for round_index in range(3)
    ]
    sources, translations = zip(
        *(pair for round_index in rounds for pair in round_index), strict=True
    )
    assert all(rounds) and len(set(sources) - dict(pairs).keys()) == len(sources)
    assert list(translations) == teacher.translate(sources, beam=3)


def test_student_hidden_size_defaults_to_at_most_teachers(tmp_path):
    write_json(corpus := tmp_path / "corpus.json", {"pairs": 10**5, "bytes": 10**7})
    teacher = save_random_model(tmp_path / "a")

    def get_hidden_size(teacher, preset=None):
        options, runtime = TrainOptions(preset=preset), Runtime(device="cpu")
        context = StageContext(tmp_path, tmp_path, runtime)
        plan_model_size(context, corpus, options, None, None, teacher, None)
        return read_json(tmp_path / "size.json")["shape"]["width"]

    assert (get_hidden_size(None), get_hidden_size(teacher), get_hidden_size(teacher, "mini")) == (
        256,
        128,
        192,
    )
