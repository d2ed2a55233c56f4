from antiphon.corpus.statistics import compute_corpus_statistics


def test_unknown_tokens_are_relative_to_first_split():
    splits = {"train": [("a b a", "xy"), ("", "x")], "dev": [("c c d a", "y")], "test": [("c", "")]}
    statistics = compute_corpus_statistics(splits, (str.split, list))
    rows = {
        name: (split["sentences"], *split["source"].values(), *split["target"].values())
        for name, split in statistics.items()
    }
    assert rows == {
        "train": (2, 3, 2, None, None, 3, 2, None, None),
        "dev": (1, 4, 3, 2, 3, 1, 1, 0, 0),
        "test": (1, 1, 1, 1, 1, 0, 0, 0, 0),
    }
