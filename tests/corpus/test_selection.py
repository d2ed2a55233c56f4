import random
import tracemalloc

import pytest

from antiphon.corpus.selection import select_lines
from antiphon.errors import AntiphonError
from antiphon.files import write_lines

COMMON = "the a of and is in to very"
WEATHER = "rain cloud wind storm snow cold sunny forecast"
COOKING = "flour butter oven bake salt onion simmer spoon"


def generate_lines(topic, line_count, seed=0):
    rng, words = random.Random(seed), f"{COMMON} {topic}".split()
    return [" ".join(rng.choices(words, k=rng.randint(8, 14))) for _ in range(line_count)]


def generate_weather_lines():
    return generate_lines(WEATHER, 200, seed=1)


def test_selects_in_domain_lines_regardless_of_pool_order(tmp_path):
    in_domain = generate_lines(WEATHER, 40)
    pool = in_domain + generate_lines(COOKING, 460)
    write_lines(tmp_path / "a", pool)
    write_lines(
        tmp_path / "b.gz", [*reversed(pool), "", " \u3000", *(f" {line}" for line in in_domain)]
    )
    kept = list(select_lines(tmp_path / "a", generate_weather_lines, 40))
    assert sorted(kept) == sorted(in_domain)
    assert list(select_lines(tmp_path / "b.gz", generate_weather_lines, 40)) == kept
    assert list(select_lines(tmp_path / "a", generate_weather_lines, 10)) == kept[:10]


def test_text_without_spaces(tmp_path):
    write_lines(
        tmp_path / "pool", ["卵を焼く。", "明日は雨が降る。", "塩を入れる。", "卵に塩をふる。"]
    )
    domain = ["今日は雨が降った。", "明日は雪が降る。", "雨が強い。"]
    assert list(select_lines(tmp_path / "pool", lambda: domain, 1)) == ["明日は雨が降る。"]


@pytest.mark.parametrize(("pool", "kept"), [([], []), (["", " "], []), (["x", "", "x"], ["x"])])
def test_pool_smaller_than_keep(pool, kept, tmp_path):
    write_lines(tmp_path / "pool", pool)
    assert list(select_lines(tmp_path / "pool", generate_weather_lines, 5)) == kept


def test_invalid_arguments_are_rejected(tmp_path):
    with pytest.raises(AntiphonError, match="Cannot keep 0"):
        list(select_lines(tmp_path / "pool", generate_weather_lines, 0))
    with pytest.raises(AntiphonError, match="in-domain text is empty"):
        list(select_lines(tmp_path / "pool", lambda: ["", " "], 1))
    with pytest.raises(AntiphonError, match=r"Cannot read .*pool"):
        list(select_lines(tmp_path / "pool", generate_weather_lines, 1))


@pytest.mark.slow
def test_memory_does_not_grow_with_pool_size(tmp_path):
    peaks = []
    for line_count in (10, 15_000, 150_000):  # The first run compiles the kernels.
        write_lines(tmp_path / "pool", generate_lines(COOKING, line_count))
        tracemalloc.start()
        list(select_lines(tmp_path / "pool", generate_weather_lines, 10))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]
