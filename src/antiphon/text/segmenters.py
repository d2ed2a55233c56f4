"""Word segmenters: Moses, MeCab, Jieba and plugins."""

from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import entry_points
from typing import Literal

from antiphon.errors import AntiphonError, import_extra
from antiphon.text.languages import get_primary_subtag

Segmenter = Callable[[str], list[str]]
WritingSystem = Literal["chinese", "japanese", "korean", "unspaced", "spaced"]

# The entry point group of segmenter plugins. A model directory stores only a name, so loading it
# can run only code that is installed in this group.
ENTRY_POINT_GROUP = "antiphon.segmenters"

_LANGUAGES_BY_WRITING_SYSTEM: dict[WritingSystem, str] = {
    "chinese": "zh yue wuu lzh zt",
    "japanese": "ja",
    "korean": "ko",
    # Thai, Lao, Khmer, Burmese, Tibetan, Dzongkha and Shan.
    "unspaced": "th lo km my bo dz shn",
}


def get_writing_system(language: str) -> WritingSystem:
    """Return the writing system of `language`, which determines how words are delimited."""
    code = get_primary_subtag(language)
    return next(
        (name for name, codes in _LANGUAGES_BY_WRITING_SYSTEM.items() if code in codes.split()),
        "spaced",
    )


def _load_moses(language: str) -> Segmenter:
    tokenizer = import_extra("sacremoses", "classic").MosesTokenizer(get_primary_subtag(language))
    return partial(tokenizer.tokenize, escape=False)


def _load_mecab(dictionary: str, _language: str) -> Segmenter:
    import MeCab

    tagger = MeCab.Tagger(f"{import_extra(dictionary, 'classic').MECAB_ARGS} -Owakati")
    # MeCab treats NUL as the end of the input.
    return lambda text: tagger.parse(text.replace("\0", " ")).split()


def _load_jieba(_language: str) -> Segmenter:
    cut = import_extra("rjieba", "classic").cut
    return lambda text: " ".join(cut(text)).split()


_BUILT_IN_SEGMENTERS: dict[str, Callable[[str], Segmenter]] = {
    "moses": _load_moses,
    "mecab-ipadic": partial(_load_mecab, "ipadic"),
    "mecab-jumandic": partial(_load_mecab, "jumandic"),
    "jieba": _load_jieba,
    "spaces": lambda _language: str.split,
}
_DESCRIPTIONS = {
    "moses": "the Moses tokenizer",
    "mecab-ipadic": "MeCab with IPAdic",
    "mecab-jumandic": "MeCab with the JUMAN dictionary (a substitute for JUMAN)",
    "jieba": "Jieba (as at UMD; a substitute for NICT-2's Stanford CTB segmenter)",
    "spaces": "whitespace splitting",
}
_DEFAULT_SEGMENTERS = {"chinese": "jieba", "japanese": "mecab-ipadic", "unspaced": "spaces"}


def get_default_segmenter(language: str) -> str:
    return _DEFAULT_SEGMENTERS.get(get_writing_system(language), "moses")


def describe_segmenter(name: str) -> str:
    return _DESCRIPTIONS.get(name, f"the segmenter plugin {name}")


def list_segmenters() -> list[str]:
    return [
        *_BUILT_IN_SEGMENTERS,
        *sorted(entry_points(group=ENTRY_POINT_GROUP).names - _BUILT_IN_SEGMENTERS.keys()),
    ]


@cache
def load_segmenter(name: str, language: str) -> Segmenter:
    """Load the built-in or plugin segmenter `name` for `language`."""
    if name in _BUILT_IN_SEGMENTERS:
        return _BUILT_IN_SEGMENTERS[name](language)
    for plugin in entry_points(group=ENTRY_POINT_GROUP, name=name):
        return plugin.load()(language)
    raise AntiphonError(
        f"Unknown segmenter {name!r}. Choose from {', '.join(list_segmenters())}, "
        f"or install the package that registers it under the entry point group {ENTRY_POINT_GROUP}."
    )
