"""Fake translation functions, with predictable or random output."""

import random
import re

from antiphon.documents.translating import translate_text
from antiphon.text.spans import find_span_ranges, split_at_ranges

# Possible model output that is markup in some format.
_SYMBOLS = "<b> </p> <!-- ]]> &amp; & < > \" ' * ** _ ` ``` [ ] [x](y) ! # - + 1. | \\ ~~ $ --- ==="
MARKUP_SYMBOLS = [
    *_SYMBOLS.split(),
    *("%", "% d", "{", "}", "{\\an8}", "-->", "<g99>", "「雨」", "\n", "\x00"),
]


def split_at_spans(sentence):
    """Split `sentence` so that the parts with odd indices are its protected spans."""
    return split_at_ranges(sentence, find_span_ranges(sentence))


def translate_to_uppercase(sentences):
    return [
        "".join(part if index % 2 else part.upper() for index, part in enumerate(parts))
        for parts in map(split_at_spans, sentences)
    ]


class RecordingTranslator:
    def __init__(self, translate=translate_to_uppercase):
        self.translate, self.calls = translate, []

    def __call__(self, sentences):
        self.calls.append(sentences)
        return self.translate(sentences)


def translate_document(
    text, format, translate=translate_to_uppercase, languages=("en", "de"), **options
):
    return translate_text(text, format, translate, languages, **options)


def list_model_inputs(text, format, languages=("en", "de")):
    recorder = RecordingTranslator()
    translate_text(text, format, recorder, languages)
    return [sentence for call in recorder.calls for sentence in call]


def create_scripted_translator(*outputs):
    """Create a translator that returns `outputs` in order, one per sentence."""
    remaining = iter(outputs)
    return lambda sentences: [next(remaining) for _ in sentences]


def create_random_translator(seed, preserves_spans=True):
    """Create a translator that shuffles words and inserts `MARKUP_SYMBOLS`.

    With `preserves_spans`, each span occurs once and tag pairs stay nested.
    """
    rng = random.Random(seed)

    def shuffle_words(words):
        words = [*words, *rng.sample(MARKUP_SYMBOLS, rng.randrange(3))]
        rng.shuffle(words)
        return "".join(word + rng.choice([" ", " ", " ", ""]) for word in words)

    def translate_sentence(sentence):
        levels = [["word"]]
        for index, part in enumerate(split_at_spans(sentence)):
            if index % 2 == 0:
                levels[-1] += part.split()
            elif not preserves_spans:
                levels[-1] += [part] * rng.choice([0, 1, 1, 1, 1, 2])
            elif re.fullmatch(r"<g\d+>", part):
                levels.append([])
            elif re.fullmatch(r"</g\d+>", part) and len(levels) > 1:
                content = shuffle_words(levels.pop())
                levels[-1].append(part.replace("/", "") + content + part)
            else:
                levels[-1].append(part)
        return shuffle_words([word for level in levels for word in level])

    return lambda sentences: [translate_sentence(sentence) for sentence in sentences]
