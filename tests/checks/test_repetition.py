import random
import re

from antiphon.checks.repetition import has_loop


def test_loops_match_a_backreference_pattern():
    rng, loop_count = random.Random(1), 0
    for _ in range(2000):
        # `a` and `š` have the same low byte.
        text = "".join(rng.choices("aAšb. ", k=rng.randint(0, 14)))
        phrases = re.findall(r"(?=(.+?)\1{3})", text.lower().replace(" ", ""))
        expected = any(phrase.strip(".") for phrase in phrases)
        assert has_loop(text, "Source") == expected, text
        loop_count += expected
    assert loop_count > 50


def test_long_phrase_is_a_loop_unless_the_source_repeats():
    text = "It is " + "the capital of the old province, " * 4
    assert has_loop(text, "Source") and not has_loop(text, "ha ha ha")
