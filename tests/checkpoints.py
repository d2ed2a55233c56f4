"""Small random checkpoints of each family, with only the files that transformers saves.

Each `save_*` function returns the network, and the ids of `SOURCE` and `TARGET` in transformers.
"""

import json
from pathlib import Path

import sentencepiece
import torch
import transformers
from fixtures import generate_toy_pairs
from safetensors.torch import load_file, save_file

from antiphon.ragged import Ragged

SOURCE, TARGET = (" ".join(side) for side in zip(*generate_toy_pairs(40), strict=True))


def train_sentencepiece(path, side=None, **options):
    lines = [
        text
        for pair in generate_toy_pairs(200)
        for text in (pair if side is None else [pair[side]])
    ]
    with path.open("wb") as model:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([*lines, *["ça l'a"] * 5]),
            model_writer=model,
            vocab_size=48,
            hard_vocab_limit=False,
            minloglevel=2,
            **options,
        )
    pieces = sentencepiece.SentencePieceProcessor(str(path))
    return pieces.id_to_piece(list(range(len(pieces))))


def save_randomized(network, directory):
    torch.manual_seed(0)
    for name, tensor in network.state_dict().items():
        if "embed_positions" not in name:
            tensor.add_(torch.randn_like(tensor) * 0.1)
    network.save_pretrained(directory)
    return type(network).from_pretrained(directory, dtype=torch.float32).eval()


def update_json(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def save_tokenizer(tokenizer, directory, sentencepiece_file, keep_sentencepiece=False):
    """Save `tokenizer`. transformers 5 writes no SentencePiece file for T5, NLLB or mBART-50."""
    if not keep_sentencepiece:
        (directory / sentencepiece_file).unlink()
    tokenizer.save_pretrained(directory)


T5_SIZES = {"d_model": 32, "d_kv": 16, "num_heads": 3, "d_ff": 48, "num_layers": 2}


def save_t5(directory, family="T5", keep_sentencepiece=False, added_tokens=(), **variant):
    train_sentencepiece(directory / "spiece.model", pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    tasks = {"translation_en_to_de": {"prefix": "ka su "}}
    config = getattr(transformers, f"{family}Config")(
        vocab_size=64, decoder_start_token_id=0, task_specific_params=tasks, **T5_SIZES, **variant
    )
    network = getattr(transformers, f"{family}ForConditionalGeneration")(config)
    if family == "MT5":  # as in the published checkpoints
        network.lm_head.weight = torch.nn.Parameter(torch.randn_like(network.lm_head.weight) / 4)
    network = save_randomized(network, directory)
    tokenizer = transformers.T5Tokenizer.from_pretrained(directory, extra_ids=0)
    tokenizer.add_tokens(list(added_tokens))
    tokenizer.backend_tokenizer.enable_truncation(8)  # a fine-tuning run leaves this in the file
    save_tokenizer(tokenizer, directory, "spiece.model", keep_sentencepiece)
    return network, tokenizer(f"ka su {SOURCE}").input_ids, tokenizer(TARGET).input_ids


def save_madlad(directory):
    """Save MADLAD-400's layout: tags as pieces, an untied output and no `shared.weight`."""
    tags = ["<2de>", "<2zh>", "<2zh_Hant>"]
    train_sentencepiece(path := directory / "spiece.model", user_defined_symbols=tags)
    special_ids = {"decoder_start_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    config = transformers.T5Config(
        vocab_size=64,
        feed_forward_proj="gated-gelu",
        tie_word_embeddings=False,
        **special_ids,
        **T5_SIZES,
    )
    network = transformers.T5ForConditionalGeneration(config)
    network.lm_head.weight = torch.nn.Parameter(torch.randn_like(network.lm_head.weight) / 4)
    network = save_randomized(network, directory)
    weights = load_file(directory / "model.safetensors")
    weights["decoder.embed_tokens.weight"] = weights.pop("shared.weight")
    save_file(weights, directory / "model.safetensors")
    update_json(directory / "config.json", tie_word_embeddings=False)
    encode = sentencepiece.SentencePieceProcessor(str(path)).encode
    return network, [*encode(f"<2de> {SOURCE}"), 2], [*encode(TARGET), 2]


BART_SIZES = {
    "d_model": 32,
    "scale_embedding": True,
    **{
        f"{stack}_{name}": value
        for stack in ("encoder", "decoder")
        for name, value in {"layers": 2, "attention_heads": 2, "ffn_dim": 48}.items()
    },
}


def write_vocabulary(path, tokens):
    ids = {token: index for index, token in enumerate(dict.fromkeys(tokens))}
    path.write_text(json.dumps(ids))
    return ids


def save_marian(directory, tags=(), separate=False, added_tokens=()):
    names = [str(directory / name) for name in ("source.spm", "target.spm", "vocab.json")]
    pieces = [sorted(train_sentencepiece(Path(names[side]), side)[3:]) for side in (0, 1)]
    source = ["</s>", "<unk>", *tags, *pieces[0], *([] if separate else pieces[1]), "<pad>"]
    ids = target_ids = write_vocabulary(directory / "vocab.json", source)
    if separate:
        names.append(str(directory / "target_vocab.json"))
        padding = [f"unused{index}" for index in range(len(ids))]
        tokens = [*["</s>", "<unk>", *pieces[1], *padding][: len(ids) - 1], "<pad>"]
        target_ids = write_vocabulary(Path(names[3]), tokens)
    config = transformers.MarianConfig(
        vocab_size=len(ids) + len(added_tokens),
        decoder_vocab_size=len(target_ids) + len(added_tokens),
        share_encoder_decoder_embeddings=not separate,
        pad_token_id=ids["<pad>"],
        decoder_start_token_id=ids["<pad>"],
        activation_function="swish",
        **BART_SIZES,
    )
    tokenizer = transformers.MarianTokenizer(*names, separate_vocabs=separate)
    tokenizer.add_tokens(list(added_tokens))
    tokenizer.save_pretrained(directory)
    encoded = tokenizer(f">>deu<< {SOURCE}" if tags else SOURCE, text_target=TARGET)
    return (
        save_randomized(transformers.MarianMTModel(config), directory),
        encoded.input_ids,
        encoded.labels,
    )


def save_multilingual(directory, tokenizer, vocab_size, family="M2M100"):
    config_class = getattr(transformers, f"{family}Config")
    config = config_class(vocab_size=vocab_size, decoder_start_token_id=2, **BART_SIZES)
    network = getattr(transformers, f"{family}ForConditionalGeneration")(config)
    network = save_randomized(network, directory)
    encoded = tokenizer(SOURCE, text_target=TARGET)
    return network, encoded.input_ids, encoded.labels


def save_m2m100(directory):
    pieces = train_sentencepiece(model := directory / "sentencepiece.bpe.model", model_type="bpe")
    ids = write_vocabulary(
        directory / "vocab.json", ["<s>", "<pad>", "</s>", "<unk>", *sorted(pieces[3:])]
    )
    files = str(directory / "vocab.json"), str(model)
    tokenizer = transformers.M2M100Tokenizer(*files, "en", "de")
    tokenizer.save_pretrained(directory)
    return save_multilingual(directory, tokenizer, len(ids) + 108)


def save_nllb(directory, keep_sentencepiece=False):
    train_sentencepiece(directory / "sentencepiece.bpe.model", model_type="bpe")
    tags = {"src_lang": "eng_Latn", "tgt_lang": "deu_Latn"}
    codes = ["deu_Latn", "eng_Latn", "jpn_Jpan", "srp_Cyrl", "zho_Hans", "zho_Hant"]
    tokenizer = transformers.NllbTokenizer.from_pretrained(
        directory, extra_special_tokens=codes, **tags
    )
    save_tokenizer(tokenizer, directory, "sentencepiece.bpe.model", keep_sentencepiece)
    return save_multilingual(directory, tokenizer, len(tokenizer) + 2)


def save_mbart50(directory, only_sentencepiece=False):
    train_sentencepiece(directory / "sentencepiece.bpe.model")
    tags = {"src_lang": "en_XX", "tgt_lang": "de_DE"}
    tokenizer = transformers.MBart50Tokenizer.from_pretrained(directory, **tags)
    if only_sentencepiece:  # as in the published checkpoints
        (directory / "tokenizer_config.json").write_text('{"tokenizer_class": "MBart50Tokenizer"}')
    else:
        save_tokenizer(tokenizer, directory, "sentencepiece.bpe.model")
    return save_multilingual(directory, tokenizer, len(tokenizer), "MBart")


FAMILIES = {
    "marian": save_marian,
    "marian with tags": lambda directory: save_marian(directory, tags=[">>fra<<", ">>deu<<"]),
    "marian with two vocabularies": lambda directory: save_marian(directory, separate=True),
    "m2m100": save_m2m100,
    "nllb": save_nllb,
    "nllb with sentencepiece": lambda directory: save_nllb(directory, keep_sentencepiece=True),
    "mbart50": save_mbart50,
    "mbart50 with sentencepiece": lambda directory: save_mbart50(directory, True),
    "marian with added tokens": lambda directory: save_marian(directory, added_tokens=["mi", "wl"]),
    "t5": save_t5,
    "t5 with sentencepiece": lambda directory: save_t5(directory, keep_sentencepiece=True),
    "t5 with added tokens": lambda directory: save_t5(
        directory, keep_sentencepiece=True, added_tokens=["mi to", "wl"]
    ),
    "mt5": lambda directory: save_t5(directory, "MT5"),
    "madlad": save_madlad,
    "flan-t5": lambda directory: save_t5(
        directory, feed_forward_proj="gated-gelu", tie_word_embeddings=False, num_decoder_layers=1
    ),
}


def assert_same_logits(model, reference, source, target, texts=(SOURCE, TARGET)):
    forced = list(model.config.decoder_prefix[1:])
    assert model.encode_sources(texts[:1]) == [source]
    assert [forced + ids for ids in model.encode_targets(texts[1:])] == [target]
    with torch.no_grad():
        expected = reference(
            input_ids=torch.tensor([source]), labels=torch.tensor([target])
        ).logits[0]
    inputs = Ragged.from_sequences([[model.config.decoder_prefix[0], *target[:-1]]])
    actual = model.network.output(model.network(Ragged.from_sequences([source]), inputs))
    if reference.config.model_type == "marian":  # Marian itself has no padding token
        is_padding = torch.arange(actual.shape[1]) == reference.config.pad_token_id
        assert actual.softmax(1)[:, is_padding].max() == 0
        actual, expected = actual[:, ~is_padding], expected[:, ~is_padding]
    assert torch.allclose(actual, expected, atol=1e-3)
