"""Count the lines on which an exported model's greedy output equals Antiphon's, in float32.

Usage: python benchmarks/export_agreement.py MODEL SOURCE_FILE [LINE_COUNT]
"""

import sys
import tempfile
from itertools import batched, islice
from pathlib import Path

import ctranslate2
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from antiphon.export.exporter import export_model
from antiphon.export.tokenizer_files import get_prefix_text, has_one_subword_model
from antiphon.files import read_lines
from antiphon.models.serialization import load_model
from antiphon.search.ensemble import Ensemble
from antiphon.search.options import SearchOptions

BATCH_SIZE = 25


def translate_with_transformers(directory, model, sources, max_lengths):
    tokenizer = AutoTokenizer.from_pretrained(directory)
    network = AutoModelForSeq2SeqLM.from_pretrained(directory)
    prefix_length = len(model.config.decoder_prefix)
    for batch in batched(zip(sources, max_lengths, strict=True), BATCH_SIZE):
        texts, lengths = zip(*batch, strict=True)
        inputs = tokenizer(list(texts), padding=True, return_tensors="pt")
        outputs = network.generate(**inputs, num_beams=1, max_length=prefix_length + max(lengths))
        for ids, length in zip(outputs, lengths, strict=True):
            yield tokenizer.decode(ids[prefix_length:][:length], skip_special_tokens=True)


def translate_with_ctranslate2(directory, model, sources, max_lengths):
    tokenizer = AutoTokenizer.from_pretrained(directory)
    translator = ctranslate2.Translator(str(directory), compute_type="float32", intra_threads=1)
    forced = tokenizer.convert_ids_to_tokens(list(model.config.decoder_prefix[1:]))
    results = translator.translate_batch(
        [tokenizer.convert_ids_to_tokens(ids) for ids in tokenizer(sources).input_ids],
        [forced] * len(sources),
        beam_size=1,
        max_batch_size=BATCH_SIZE,
        max_decoding_length=len(forced) + max(max_lengths),
    )
    for result, length in zip(results, max_lengths, strict=True):
        yield tokenizer.convert_tokens_to_string(result.hypotheses[0][len(forced) :][:length])


def main(model_path, source_path, line_count=200):
    torch.set_num_threads(1)
    model = load_model(model_path)
    sources = sorted(islice(read_lines(source_path), int(line_count)), key=len)
    generations = [nbest[0] for nbest in Ensemble([model]).generate(sources, SearchOptions(beam=1))]
    # A hypothesis that reached Antiphon's length limit is compared up to that limit.
    max_lengths = [len(generation.tokens) - generation.truncated for generation in generations]
    truncated_count = sum(generation.truncated for generation in generations)
    print(f"{truncated_count} of {len(sources)} hypotheses reached the length limit")
    prefix = "" if has_one_subword_model(model) else get_prefix_text(model)
    for format_name, translate in (
        ("transformers", translate_with_transformers),
        ("ctranslate2", translate_with_ctranslate2),
    ):
        with tempfile.TemporaryDirectory() as directory:
            export_model(model, format_name, Path(directory))
            texts = translate(directory, model, [prefix + text for text in sources], max_lengths)
            pairs = zip((generation.text for generation in generations), texts, strict=True)
            differences = [(expected, actual) for expected, actual in pairs if expected != actual]
        print(f"{format_name}: {len(sources) - len(differences)} of {len(sources)} lines are equal")
        for expected, actual in differences:
            print(f"  - {expected}\n  + {actual}")


if __name__ == "__main__":
    main(*sys.argv[1:])
