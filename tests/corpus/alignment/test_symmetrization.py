import random
from itertools import product

import numpy as np

from antiphon.corpus.alignment.symmetrization import symmetrize_links


def symmetrize_lists(forwards, reverses):
    forward, reverse = (
        np.array([(k, *link) for k, links in enumerate(side) for link in links], int).reshape(-1, 3)
        for side in (forwards, reverses)
    )
    return symmetrize_links(forward.T, reverse.T, len(forwards))


def test_matches_atools():
    forward = [(0, 0), (1, 1), (1, 2), (3, 4), (0, 5)]
    reverse = [(0, 0), (1, 1), (2, 2), (5, 4), (5, 6)]
    assert symmetrize_lists([forward], [reverse]) == [
        [(0, 0), (1, 1), (1, 2), (2, 2), (3, 4), (5, 6)]
    ]


def symmetrize_reference(forward, reverse):
    def count_unaligned_ends(i, j):
        return all(i != a for a, _ in links) + all(j != b for _, b in links)

    links, previous_size = forward & reverse, None
    while previous_size != len(links):
        previous_size = len(links)
        for i, j in sorted(forward | reverse):
            if count_unaligned_ends(i, j) and links & set(
                product((i - 1, i, i + 1), (j - 1, j, j + 1))
            ):
                links.add((i, j))
    for link in [*sorted(forward), *sorted(reverse)]:
        if count_unaligned_ends(*link) == 2:
            links.add(link)
    return sorted(links)


def test_random_links_match_reference():
    rng, cells = random.Random(0), list(product(range(6), range(7)))
    forwards, reverses = (
        [set(rng.sample(cells, rng.randrange(10))) for _ in range(400)] for _ in "fr"
    )
    assert symmetrize_lists(forwards, reverses) == list(
        map(symmetrize_reference, forwards, reverses)
    )
