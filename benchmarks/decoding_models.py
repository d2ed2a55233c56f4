"""The models for `decoding.py`, converted to both toolkits' formats and cached."""

import json
import tempfile
from pathlib import Path

T5, T5_PREFIX = "google-t5/t5-small", "translate English to German: "
MARIAN_VOCAB_SIZE = 58_000
TRAINING_STEPS, BATCH_PAIRS = 12, 12


def convert_model(name, directory, lines, corpus=None):
    """Write both formats to `directory`. `lines` train the Marian model's tokenizer.

    With `corpus`, the prefix of English and German files, that model is briefly trained on it.
    """
    from equal_lengths import suppress_eos

    from antiphon.corpus.reading import read_pairs
    from antiphon.models.serialization import save_model
    from antiphon.pretrained.converter import import_model

    if (directory / "antiphon").exists() and (directory / "ctranslate2").exists():
        return
    from ctranslate2.converters import TransformersConverter

    pairs = list(read_pairs(corpus, ("en", "de"))) if corpus else []
    with tempfile.TemporaryDirectory() as temporary_directory:
        checkpoint = T5 if name == "t5" else create_marian(Path(temporary_directory), lines, pairs)
        if not (directory / "antiphon").exists():
            model = import_model(checkpoint, ("en", "de"), sample=[pair[0] for pair in pairs])
            save_model(model if name == "t5" else suppress_eos(model), directory / "antiphon")
        converter = TransformersConverter(checkpoint)
        converter.convert(str(directory / "ctranslate2"), quantization="int8", force=True)


def create_marian(directory, lines, pairs):
    """Write a checkpoint with OPUS-MT's architecture and random weights, trained on any `pairs`."""
    import sentencepiece
    import torch
    import transformers

    with (pieces := directory / "source.spm").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([text for pair in pairs for text in pair] or lines),
            model_writer=file,
            vocab_size=8000,
            hard_vocab_limit=False,
            minloglevel=2,
        )
    processor = sentencepiece.SentencePieceProcessor(str(pieces))
    tokens = ["</s>", "<unk>", *processor.id_to_piece(list(range(3, len(processor))))]
    tokens += [*(f"▁spare{index}" for index in range(MARIAN_VOCAB_SIZE - len(tokens))), "<pad>"]
    (directory / "vocab.json").write_text(
        json.dumps({token: index for index, token in enumerate(tokens)})
    )
    tokenizer = transformers.MarianTokenizer(*map(str, (pieces, pieces, directory / "vocab.json")))
    tokenizer.save_pretrained(directory)
    sizes = {"layers": 6, "attention_heads": 8, "ffn_dim": 2048}
    config = transformers.MarianConfig(
        vocab_size=len(tokens),
        decoder_vocab_size=len(tokens),
        d_model=512,
        activation_function="swish",
        scale_embedding=True,
        pad_token_id=MARIAN_VOCAB_SIZE,
        decoder_start_token_id=MARIAN_VOCAB_SIZE,
        **{f"{stack}_{name}": sizes[name] for stack in ("encoder", "decoder") for name in sizes},
    )
    torch.manual_seed(0)
    network = transformers.MarianMTModel(config)
    if pairs:
        train_marian(network, tokenizer, pairs)
    network.save_pretrained(directory)
    return str(directory)


def train_marian(network, tokenizer, pairs):
    import torch

    optimizer = torch.optim.Adam(network.parameters(), 5e-4, fused=True)
    for step in range(TRAINING_STEPS):
        sources, targets = zip(*pairs[step * BATCH_PAIRS : (step + 1) * BATCH_PAIRS], strict=True)
        batch = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
        batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
        loss = network(**batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print(f"step {step + 1}: loss {loss.item():.2f}", flush=True)
