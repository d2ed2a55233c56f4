import io
import json

import sentencepiece

from antiphon.text.tokenizers.pretrained import PretrainedTokenizer
from antiphon.text.tokenizers.subword_models import SentencePieceModel


def test_byte_fallback_decodes_like_sentencepiece():
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["the cat sat on the mat"] * 20),
        model_writer=model,
        hard_vocab_limit=False,
        byte_fallback=True,
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    tokens = processor.id_to_piece(list(range(len(processor))))
    tokenizer = PretrainedTokenizer(SentencePieceModel(model.getvalue()), tokens, 2, 0, [1, 2])
    ids = tokenizer.encode(text := "the <0x41> cat sat on 老鹰")
    assert tokenizer.decode(ids) == processor.decode(ids) == text
    assert tokenizer.decode(tokenizer.encode("the é")[:-1]) == "the \ufffd"


def test_tokenizer_stored_without_replacements_keeps_its_encoding(tmp_path):
    with (tmp_path / "pieces.model").open("wb") as model:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(["the cat's mat"] * 20),
            model_writer=model,
            hard_vocab_limit=False,
            minloglevel=2,
        )
    processor = sentencepiece.SentencePieceProcessor(str(tmp_path / "pieces.model"))
    tokens = processor.id_to_piece(list(range(len(processor))))
    fields = {"end": 2, "unknown": 0, "controls": [1], "tokens": tokens}  # as in format 2
    (tmp_path / "numbering.json").write_text(json.dumps(fields))
    ids = PretrainedTokenizer.load(tmp_path).encode("the cat’s mat")
    assert ids == processor.encode("the cat’s mat") and 0 in ids
