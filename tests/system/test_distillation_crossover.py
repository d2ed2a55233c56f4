import random

from antiphon.system.distillation import cross_sentences
from antiphon.text.tokenizers.registry import TextOptions, train_tokenizer


def train_word_tokenizer(sentences):
    return train_tokenizer(sentences * 2, "en", 1000, TextOptions(kind="words"))


def test_sentences_are_joined_at_common_word():
    sentences = ["Ann reads a book", "Bob buys a car", "Stop", "Nobody came home"]
    crossed = cross_sentences(sentences, train_word_tokenizer(sentences), 0)
    assert crossed == ["Ann reads a car", "Bob buys a book"]


def test_question_is_joined_to_question():
    sentences = ["Is it a cat ?", "We have a dog .", "Was that a bird ?", "He sold a cow ."]
    crossed = cross_sentences(sentences, train_word_tokenizer(sentences), 0)
    assert crossed == ["Is it a bird ?", "We have a cow .", "Was that a cat ?", "He sold a dog ."]


def test_sentence_with_unknown_word_is_skipped():
    sentences = ["Ann reads a book", "Bob buys a car"]
    assert (
        cross_sentences([sentences[0], "Bob buys a yacht"], train_word_tokenizer(sentences), 0)
        == []
    )


def test_results_are_prefix_and_suffix_with_common_word():
    rng = random.Random(0)
    words = [rng.choices("abcdefghijkl", k=rng.randint(0, 7)) for _ in range(60)]
    sentences = [" ".join(first_words) for first_words in words]
    possible = {
        " ".join(first_words[:index] + other[other_index:])
        for first_words in words
        for other in words
        for index in range(1, len(first_words) - 1)
        for other_index in range(1, len(other) - 1)
        if first_words is not other and first_words[index] == other[other_index]
    }
    first, again, second = (
        cross_sentences(sentences, train_word_tokenizer(sentences), seed) for seed in (1, 1, 2)
    )
    assert len(first) == sum(len(first_words) > 2 for first_words in words)
    assert first == again != second and {*first, *second} <= possible
