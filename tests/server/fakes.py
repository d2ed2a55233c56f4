"""A fake system with deterministic output, which a test can block."""

import re
import threading

from antiphon.errors import AntiphonError
from antiphon.progress import log
from antiphon.reranking.candidates import Candidate, ranked
from antiphon.system.constraints.preprocessing import Preprocessor
from antiphon.system.constraints.vocabulary import Vocabulary
from antiphon.text.warnings import TranslationWarning

WORDS = {"Hi": "Hallo", "Bye": "Tschüss", "See": "Sieh", "all": "alle", "items": "Dinge"}


class FakeSystem:
    """Translates word by word, and blocks while `resume_event` is cleared.

    In a source, "crash" raises KeyError, "reject" raises AntiphonError and "loop" causes a warning.
    """

    def __init__(self, source="en", target="de", words=WORDS):
        self.languages, self.words = (source, target), words
        self.weights = {"L2R": 1.0, "R2L": 2.0}
        self.default_nbest, self.cascade_size = 3, None
        self.preprocessor = Preprocessor(Vocabulary(self.languages))
        self.batches = []
        self.resume_event = threading.Event()
        self.resume_event.set()

    def translate(self, sources):
        return [best.text for best in self.find_best_candidates(sources)]

    def find_best_candidates(self, sources, glossary=None):
        return [nbest[0] for nbest in self.candidates(sources, glossary=glossary)]

    def candidates(self, sources, nbest=None, glossary=None):
        self.batches.append(list(sources))
        assert self.resume_event.wait(20)
        return [self._generate_candidates(source, nbest) for source in sources]

    def _generate_candidates(self, source, nbest):
        if "crash" in source:
            raise KeyError(source)
        if "reject" in source:
            raise AntiphonError(f"Cannot translate {source!r}.")
        text = re.sub(r"\w+", lambda word: self.words.get(word[0], word[0]), source)
        candidates = [
            Candidate(f"Nun {text}", {"L2R": -1.0, "R2L": -3.0}),
            Candidate(text, {"L2R": -2.0, "R2L": -1.0}),
            Candidate(f"Also {text}", {"L2R": -4.0, "R2L": -4.0}),
        ]
        if nbest and nbest > len(candidates):
            # As with a real model, a larger beam can find a better candidate.
            candidates.append(Candidate(f"Weit {text}", {"L2R": 0.0, "R2L": 0.0}))
        if "loop" in source:
            log.warning("Check one sentence.")  # for the test of log rate limiting
            for candidate in candidates:
                candidate.warnings = (TranslationWarning("repetition", "it loops"),)
        return ranked(candidates, self.weights)[:nbest]
