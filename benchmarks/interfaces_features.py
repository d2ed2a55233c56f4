"""Each feature as a user calls it, by command, in Python and over HTTP.

A call runs in a directory from `interfaces_inputs.py`. In commands, {source} and {target} are the
languages. Python has `languages`, `lines(file)`, and `load(directory)`, which is cached.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from interfaces_inputs import DOCUMENTS
from serving import Server

from antiphon.files import read_all_lines

_PAIR = "--from {source} --to {target}"
_CORPUS = (
    "from antiphon.corpus.reading import read_pairs\n"
    "read = lambda: read_pairs('corpus', languages)\n"
)
_UNITS = "from antiphon.text.units import units\n"
_LISTS = "from antiphon.reranking.nbest import read_nbest\nlists = list(read_nbest('nbest'))\n"


@dataclass(frozen=True)
class Feature:
    name: str
    input_file: str  # its line count is reported as the input size
    command: str = ""
    python: str = ""
    http: Callable[[Server], object] | None = None
    serve_arguments: str = "../model"  # the arguments of `serve`


def _request_lines(file: str, server: Server, **fields: object) -> None:
    with server.open_connection() as connection:
        status, _, _ = server.request_translation(connection, read_all_lines(file), **fields)
    assert status == 200, status


def _create_lines_feature(name: str, directory: str, file: str) -> Feature:
    return Feature(
        name,
        file,
        f"translate {directory} --input {file}",
        f"load('{directory}').translate(lines('{file}'))",
        partial(_request_lines, file),
        directory,
    )


def _create_document_feature(suffix: str) -> Feature:
    return Feature(
        f"Document, `.{suffix}`",
        "test.sources",
        f"translate ../model --document --input document.{suffix}",
        "from antiphon.documents.translating import translate_file\n"
        f"translate_file('document.{suffix}', '-', load('../model').translate, languages)",
        lambda server: server.translate_file(f"document.{suffix}"),
    )


FEATURES = [
    _create_lines_feature("Lines", "../model", "test.sources"),
    Feature(
        "Lines, one by one",
        "test.sources",
        python="for line in lines('test.sources'): load('../model').translate([line])",
        http=lambda server: server.run_clients(read_all_lines("test.sources"), clients=1),
    ),
    Feature(
        "Lines, 16 at a time",
        "test.sources",
        python="from itertools import batched\n"
        "for batch in batched(lines('test.sources'), 16): load('../model').translate(batch)",
        http=lambda server: server.run_clients(read_all_lines("test.sources"), clients=16),
    ),
    Feature(
        "Lines, source `auto`",
        "test.sources",
        http=partial(_request_lines, "test.sources", source="auto"),
    ),
    Feature(
        "4-best lists",
        "test.sources",
        "translate ../model --input test.sources --nbest 4",
        "load('../model').candidates(lines('test.sources'), nbest=4)",
        partial(_request_lines, "test.sources", alternatives=3),
    ),
    Feature(
        "10-best lists",
        "test.sources",
        "translate ../model --input test.sources --nbest 10",
        "load('../model').candidates(lines('test.sources'), nbest=10)",
        partial(_request_lines, "test.sources", alternatives=9),
    ),
    _create_lines_feature("A tag pair in each line", "../model", "spans"),
    Feature(
        "Glossary",
        "test.sources",
        "translate ../model --input test.sources --glossary terms.tsv",
        "from antiphon.corpus.glossaries import read_glossary\n"
        "terms = read_glossary('terms.tsv', languages)\n"
        "load('../model').translate(lines('test.sources'), glossary=terms)",
        partial(_request_lines, "test.sources"),
        "../model --glossary ../large/terms.tsv",
    ),
    Feature(
        "Memory, the corpus",
        "test.sources",
        "translate ../model --input test.sources --memory corpus",
        "from antiphon.corpus.memories import read_memory\n"
        "memory = read_memory(['corpus'], languages)\n"
        "memory.translate(lines('test.sources'), load('../model').translate)",
    ),
    *map(_create_document_feature, DOCUMENTS),
    _create_lines_feature("Lines, whole system", "../system", "few.sources"),
    Feature(
        "Explaining, whole system",
        "few.sources",
        python="load('../system').candidates(lines('few.sources'))",
        http=lambda server: server.post_json(
            "/explain", {"q": "\n\n".join(read_all_lines("few.sources"))}
        ),
        serve_arguments="../system",
    ),
    Feature(
        "`score`",
        "test.sources",
        "score ../model --corpus test",
        "load('../model').score(lines('test.sources'), lines('test.targets'))",
    ),
    Feature(
        "`backtranslate`", "test.sources", "backtranslate ../model --input test.sources --out back"
    ),
    Feature(
        "`combine`",
        "few.sources",
        "combine --generator ../model --feature Other=../other --dev few --out combined",
    ),
    Feature("`rescore`", "nbest", "rescore nbest --source test.sources --feature Other=../other"),
    Feature(
        "`tune`",
        "nbest",
        "tune nbest --reference test.targets --to {target} --out tuned",
        f"{_LISTS}from antiphon.reranking.tuning import tune\n"
        "tune(lists, [lines('test.targets')], languages[1], folds=min(5, len(lists)))",
    ),
    Feature(
        "`rerank`",
        "nbest",
        "rerank nbest --weights ../weights",
        f"{_LISTS}from antiphon.reranking.candidates import ranked\n"
        "[ranked(nbest, dict.fromkeys(nbest[0].features, 1.0)) for nbest in lists]",
    ),
    Feature("`rerank --oracle`", "nbest", "rerank nbest --oracle test.targets --to {target}"),
    Feature(
        "`evaluate`",
        "best",
        "evaluate best --reference test.targets --to {target}",
        "from antiphon.metrics.evaluation import evaluate\n"
        "evaluate(lines('best'), [lines('test.targets')], languages[1])",
    ),
    Feature(
        "`evaluate --ter --baseline`",
        "best",
        "evaluate best --reference test.targets --to {target} --ter --baseline test.targets",
    ),
    Feature("`stats`", "pool", f"stats corpus {_PAIR} --test test"),
    Feature("`split`", "pool", f"split corpus {_PAIR} --out parts"),
    Feature("`clean`", "pool", f"clean corpus {_PAIR} --out cleaned"),
    Feature(
        "`align`",
        "pool",
        f"align corpus {_PAIR}",
        f"{_CORPUS}{_UNITS}from antiphon.corpus.alignment.aligner import Aligner\n"
        "pairs = [(units(source), units(target)) for source, target in read()]\n"
        "Aligner.train(pairs).links(pairs)",
    ),
    Feature(
        "`ngram`",
        "pool",
        "ngram pool",
        "from antiphon.corpus.ngrams import NgramModel\n"
        "NgramModel.estimate(lines('pool'), order=5).write_arpa('model.arpa')",
    ),
    Feature("`select`", "pool", "select pool --in-domain ../large/test.targets --keep 100"),
]
