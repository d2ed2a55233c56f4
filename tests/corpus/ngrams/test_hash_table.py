import numpy as np

from antiphon.corpus.ngrams.hash_table import ABSENT, HashTable


def test_ids_match_dict_insertion_order():
    rng, table, expected = np.random.default_rng(0), HashTable(), {}
    assert table.find_ids(np.array([0, 5])).tolist() == [ABSENT, ABSENT]
    for key_count in (0, 1, 3, 700, 20_000, 5):
        keys = rng.integers(-90, 90, key_count) << 32 | rng.integers(0, 90, key_count)
        keys[::7] = ABSENT
        assert table.find_ids(keys).tolist() == [expected.get(key, ABSENT) for key in keys.tolist()]
        assert table.add(keys).tolist() == [
            ABSENT if key == ABSENT else expected.setdefault(key, len(expected))
            for key in keys.tolist()
        ]
    assert table.keys.tolist() == list(expected)
