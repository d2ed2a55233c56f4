"""The precision of `select` at retrieving in-domain lines from a pool of other domains.

The pool takes equal numbers of lines from the OTHERS, as far as each has them. As many lines are
selected as were planted, so precision equals recall.
"""

import argparse
import random
import tempfile
import time
from itertools import chain, islice, zip_longest
from pathlib import Path

from antiphon.corpus.selection import select_lines
from antiphon.files import read_lines, write_lines


def read_shuffled_lines(path: Path) -> list[str]:
    lines = list(dict.fromkeys(filter(None, (" ".join(line.split()) for line in read_lines(path)))))
    random.Random(0).shuffle(lines)
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domain", type=Path)
    parser.add_argument("others", type=Path, nargs="+")
    parser.add_argument("--in-domain", type=Path, help="by default, the lines not in the pool")
    parser.add_argument("--pool", type=int, default=100_000, help="the pool's line count")
    parser.add_argument("--share", type=float, default=0.08, help="the pool's in-domain fraction")
    options = parser.parse_args()

    domain, planted_count = read_shuffled_lines(options.domain), round(options.pool * options.share)
    planted = set(domain[:planted_count])
    in_domain = read_shuffled_lines(options.in_domain) if options.in_domain else domain
    in_domain = [line for line in in_domain if line not in planted]
    others = filter(
        None, chain.from_iterable(zip_longest(*map(read_shuffled_lines, options.others)))
    )
    pool = [*planted, *islice(others, options.pool - planted_count)]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "pool")
        write_lines(path, pool)
        list(select_lines(path, lambda: in_domain[:1], 1))  # Compiles the kernels.
        start = time.process_time()
        selected = list(select_lines(path, lambda: in_domain, len(planted)))
        seconds = time.process_time() - start
    print(f"{len(planted):,} lines planted in {len(pool):,}; {len(in_domain):,} in-domain lines")
    precision = len(planted.intersection(selected)) / len(selected)
    print(f"precision {precision:.1%}; {seconds:.1f} CPU s")


if __name__ == "__main__":
    main()
