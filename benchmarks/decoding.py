"""Decoding and scoring, compared with CTranslate2's int8 at its best batch size.

    pip install ctranslate2
    python benchmarks/decoding.py SOURCE.en REFERENCE.de --lines 300 --jobs beam greedy single score
    python benchmarks/decoding.py --model marian

Times include tokenization. Each toolkit runs in its own process, and they alternate on slices of
the input, so that machine load affects both equally. `marian` has a fixed output length,
and random weights unless --train is passed; without SOURCE its input is synthetic.
"""

import argparse
import importlib.util
import multiprocessing
import re
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from decoding_models import T5_PREFIX, convert_model
from equal_lengths import OUTPUT_TOKENS, translate_fixed_length
from platformdirs import user_cache_path

from antiphon.files import read_lines

BATCH_SIZES = {"cpu": (8, 16, 32, 64), "cuda": (256, 1024, 4096)}
SLICES = {"cpu": 500, "cuda": 4000}


class Antiphon:
    use_shortlist, precision = True, None

    def __init__(self, options):
        import antiphon.nn.cpu.attention
        import antiphon.nn.cpu.logits_ops
        import antiphon.nn.cpu.projection
        import antiphon.system.serialization

        self.baseline_megabytes, self.has_random_weights = (
            read_megabytes("VmRSS"),
            options.model == "marian",
        )
        runtime = {
            "threads": options.threads,
            "device": options.device,
            "precision": self.precision,
        }
        self.system = antiphon.load(options.models / options.model / "antiphon", **runtime)

    def translate(self, lines, beam_size, _batch_size):
        if self.has_random_weights:
            return translate_fixed_length(self.system.generators["L2R"], lines, beam_size)
        return self.system.translate(lines, beam=beam_size, screening=self.use_shortlist)

    def score(self, pairs, _batch_size):
        return self.system.score(*zip(*pairs, strict=True))

    def generate_nbest_pairs(self, lines):
        results = self.system.candidates(lines, nbest=30)
        return [
            (line, candidate.text)
            for line, candidates in zip(lines, results, strict=True)
            for candidate in candidates
        ]


class NoShortlist(Antiphon):
    use_shortlist = False


class Float32(Antiphon):
    precision = "float32"


class CTranslate2:
    def __init__(self, options):
        import ctranslate2
        import sentencepiece

        self.baseline_megabytes, directory = read_megabytes("VmRSS"), options.models / options.model
        pieces = directory / "antiphon" / "source" / "pieces.model"
        self.pieces = sentencepiece.SentencePieceProcessor(str(pieces))
        self.prefix, self.lengths = T5_PREFIX, {}
        if options.model == "marian":
            limits = ("min_decoding_length", "max_decoding_length")
            self.prefix, self.lengths = "", dict.fromkeys(limits, OUTPUT_TOKENS)
        # One batch per thread is the fastest setting in both toolkits.
        self.translator = ctranslate2.Translator(
            str(directory / "ctranslate2"),
            options.device,
            compute_type="int8" if options.device == "cpu" else "float16",
            inter_threads=options.threads,
            intra_threads=1,
        )

    def _tokenize_sources(self, lines):
        return [[*self.pieces.encode(self.prefix + line, out_type=str), "</s>"] for line in lines]

    def translate(self, lines, beam_size, batch_size):
        results = self.translator.translate_batch(
            self._tokenize_sources(lines),
            beam_size=beam_size,
            max_batch_size=batch_size,
            disable_unk=True,
            **self.lengths,
        )
        return [self.pieces.decode(result.hypotheses[0]) for result in results]

    def score(self, pairs, batch_size):
        sources, targets = zip(*pairs, strict=True)
        results = self.translator.score_batch(
            self._tokenize_sources(sources),
            self.pieces.encode(list(targets), out_type=str),
            max_batch_size=batch_size,
        )
        return [sum(result.log_probs) for result in results]


VARIANTS = {"unscreened": NoShortlist, "float32": Float32}


def read_megabytes(field):
    """Return `field` of /proc/self/status, in MB."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) / 1024 for line in lines if line.startswith(field))


def _initialize_worker(decoder_class, options):
    global decoder, clock
    decoder, clock = (
        decoder_class(options),
        time.process_time if options.cpu_time else time.perf_counter,
    )


def _generate_nbest_pairs(lines):
    return decoder.generate_nbest_pairs(lines)


def _time_job(job, items, batch_size):
    start = clock()
    if job == "score":
        results = decoder.score(items, batch_size)
    elif job == "single":
        results = [decoder.translate([line], 5, batch_size)[0] for line in items]
    else:
        results = decoder.translate(items, 5 if job == "beam" else 1, batch_size)
    return clock() - start, results, read_megabytes("VmHWM") - decoder.baseline_megabytes


def start_worker(decoder_class, options):
    spawn = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(
        1, spawn, initializer=_initialize_worker, initargs=(decoder_class, options)
    )


def find_best_batch_size(job, items, options):
    if options.batch_size or job == "single":
        return options.batch_size or 1
    sizes = BATCH_SIZES[options.device]
    with start_worker(CTranslate2, options) as peer:
        trial = items[: 2 * max(sizes) * options.threads]
        peer.submit(_time_job, job, trial[:2], 2).result()  # warm up
        return min(
            sizes, key=lambda batch_size: peer.submit(_time_job, job, trial, batch_size).result()[0]
        )


def format_quality(outputs, sources, references):
    """Report BLEU, and the recall of names and of words that occur once in `references`."""
    from antiphon.metrics.scores import bleu

    output_words, source_words, reference_words = (
        [set(re.findall(r"\w+", line)) for line in lines]
        for lines in (outputs, sources, references)
    )
    counts = Counter(word for words in reference_words for word in words)
    rare = [{word for word in words if counts[word] == 1} for words in reference_words]
    names = [
        set(filter(str.istitle, source & reference))
        for source, reference in zip(source_words, reference_words, strict=True)
    ]
    recalls = [
        sum(len(words & output) for words, output in zip(word_sets, output_words, strict=True))
        / sum(map(len, word_sets))
        for word_sets in (rare, names)
    ]
    score = bleu(outputs, [references], "de").value
    return f"BLEU {score:.2f}  rare words {recalls[0]:.1%}  names {recalls[1]:.1%}"


def compare_decoders(job, sources, references, options):
    items, decoder_classes = (
        sources,
        [Antiphon, *(VARIANTS[name] for name in options.also), CTranslate2],
    )
    if job == "score":
        with start_worker(Antiphon, options) as worker:
            items, decoder_classes = (
                worker.submit(_generate_nbest_pairs, sources[::10]).result(),
                [Antiphon, CTranslate2],
            )
    batch_size = find_best_batch_size(job, items, options)
    seconds, outputs, peaks = (
        Counter(),
        {decoder_class: [] for decoder_class in decoder_classes},
        {},
    )
    slice_size = 20 if job == "single" else SLICES[options.device]
    with ExitStack() as stack:
        pools = {
            decoder_class: stack.enter_context(start_worker(decoder_class, options))
            for decoder_class in decoder_classes
        }
        for pool in pools.values():
            pool.submit(
                _time_job, job, items[: slice_size if options.device == "cuda" else 2], batch_size
            ).result()
        for start in range(0, len(items), slice_size):
            for decoder_class, pool in pools.items():
                future = pool.submit(_time_job, job, items[start : start + slice_size], batch_size)
                elapsed, results, peaks[decoder_class] = future.result()
                seconds[decoder_class] += elapsed
                outputs[decoder_class] += results
    print(f"{job}, CTranslate2 batch size {batch_size}")
    for decoder_class in decoder_classes:
        differences = zip(outputs[decoder_class], outputs[Antiphon], strict=True)
        if job == "score":
            difference = sum(abs(actual - expected) for actual, expected in differences) / -sum(
                outputs[Antiphon]
            )
            note = f"scores differ from Antiphon's by {difference:.1%}"
        elif options.model == "t5":
            note = format_quality(outputs[decoder_class], sources, references)
            note += f"  {sum(a != b for a, b in differences)} lines differ from Antiphon's"
        else:
            note = ""
        speedup = seconds[CTranslate2] / seconds[decoder_class]
        speed = f"{speedup:5.2f}x {len(items) / seconds[decoder_class]:6.1f}/s"
        name, peak = decoder_class.__name__, peaks[decoder_class]
        print(f"  {name:12}{speed} {peak:5.0f} MB  {note}", flush=True)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", nargs="?")
    parser.add_argument("reference", nargs="?")
    parser.add_argument("--model", default="t5", choices=["t5", "marian"])
    parser.add_argument("--train", metavar="PREFIX", help="train a new `marian` briefly on this")
    parser.add_argument("--lines", type=int, help="use only the first LINES lines")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--batch-size", type=int, help="for CTranslate2; by default the fastest")
    parser.add_argument(
        "--also", nargs="+", default=[], choices=VARIANTS, help="further Antiphon settings"
    )
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    parser.add_argument("--models", type=Path, default=user_cache_path("antiphon") / "benchmark")
    jobs = ["beam", "greedy", "single", "score"]
    parser.add_argument("--jobs", nargs="+", default=["beam"], choices=jobs)
    options = parser.parse_args()
    if options.model == "t5" and not options.reference:
        parser.error("t5 needs English sources and German references")
    return options


def main():
    options = parse_options()
    if not importlib.util.find_spec("ctranslate2"):
        print("Skipping CTranslate2, which is not installed: pip install ctranslate2")
        return
    if options.source:
        all_lines = list(read_lines(options.source))
    else:
        from training_setup import generate_synthetic_pairs

        all_lines = [source for source, _ in generate_synthetic_pairs(4000, 4000, 25)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        directory = options.models / options.model
        pool.submit(convert_model, options.model, directory, all_lines, options.train).result()
    sources = all_lines[: options.lines]
    references = options.reference and list(islice(read_lines(options.reference), options.lines))
    from antiphon.runtime.cpu_features import INSTRUCTION_SET

    hardware = (
        INSTRUCTION_SET.name if INSTRUCTION_SET and options.device == "cpu" else options.device
    )
    print(f"{options.model}, {len(sources)} lines, {options.threads} thread(s), {hardware}")
    for job in options.jobs:
        compare_decoders(job, sources, references, options)


if __name__ == "__main__":
    main()
