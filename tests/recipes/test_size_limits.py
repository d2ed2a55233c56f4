from collections import Counter

import pytest
from fixtures import LANGUAGES

from antiphon.corpus.reading import read_pairs, write_pairs
from antiphon.files import read_json
from antiphon.recipes.size_limits import MIN_SAMPLE_PAIRS, CorpusSample, SizeLimits, count_bytes
from antiphon.recipes.stages.importing import SAMPLING_FILE, import_corpora
from antiphon.runtime.config import Runtime
from antiphon.workflow.stage import StageContext

# Each pair has 20 bytes.
PAIRS = [(f"source{index:04}", f"target{index:04}") for index in range(8000)]


@pytest.mark.parametrize(
    ("max_bytes", "expected_count"), [(1, MIN_SAMPLE_PAIRS), (40_000, 2000), (1e9, 8000)]
)
def test_sample_is_uniform_ordered_and_reproducible(max_bytes, expected_count):
    sample = CorpusSample.from_limit(PAIRS.copy, count_bytes, max_bytes)
    pairs = list(sample.read_pairs())
    assert pairs == sorted(set(pairs)) == list(sample.read_pairs())
    assert len(pairs) == expected_count
    quarters = Counter(int(source[-4:]) // 2000 for source, _ in pairs)
    assert list(quarters.values()) == pytest.approx([expected_count / 4] * 4, rel=0.3)


def test_sentences_left_out_of_a_sampled_test_set_are_still_excluded_from_training(tmp_path):
    write_pairs(tmp_path / "train", LANGUAGES, PAIRS)
    write_pairs(tmp_path / "test", LANGUAGES, PAIRS[:1000])
    (output_directory := tmp_path / "output").mkdir()
    context = StageContext(output_directory, tmp_path, Runtime())
    arguments = [[str(tmp_path / "train")]], {"test": str(tmp_path / "test")}, 100, "utf-8", False
    import_corpora(context, *arguments, LANGUAGES, SizeLimits(budget_seconds=2, core_count=1))
    assert read_json(output_directory / SAMPLING_FILE) == [
        {"split": "train", "pairs": 8000, "used": 2500},
        {"split": "test", "pairs": 1000, "used": MIN_SAMPLE_PAIRS},
    ]
    assert set(read_pairs(output_directory / "test", LANGUAGES)) < set(PAIRS[:1000])
    assert set(read_pairs(output_directory / "train-1", LANGUAGES)) < set(PAIRS[1000:])
