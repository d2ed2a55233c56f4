"""Small random checkpoints of neural scorers, in their publishers' layouts."""

import json

import sentencepiece
import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

HIDDEN_SIZE = 32
WORDS = "the a cat dog bird sees hears big small der die katze hund sieht ka ki ku red".split()  # noqa: SIM905
SOURCES = ["the cat sees a dog", "a bird", "a bird", "", "big dog " * 40]
HYPOTHESES = ["die katze sieht", "der hund", "die katze sieht der hund", "der", "hund " * 50]
REFERENCES = ["die katze sieht der hund", "der hund", "der hund", "die", "katze hund " * 20]


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def randomize_parameters(network, deviation=0.1):
    torch.manual_seed(0)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.add_(deviation * torch.randn_like(parameter))
    return network.eval()


def save_encoder(directory, family="XLMRoberta"):
    """Save a network and its tokenizer, and return both."""
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *(f"▁{word}" for word in WORDS), "<mask>"]
    tokenizer = Tokenizer(models.Unigram([(token, -1.0) for token in tokens], 3))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(tokens),
        hidden_size=HIDDEN_SIZE,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
        max_position_embeddings=34,
    )
    torch.manual_seed(0)
    network = randomize_parameters(getattr(transformers, f"{family}Model")(config))
    network.save_pretrained(directory)
    tokenizer.save(str(directory / "tokenizer.json"))
    return network, tokenizer


def save_sentence_encoder(directory, family="Bert", pooling=None):
    """Return a function that embeds one text with transformers."""
    network, tokenizer = save_encoder(directory, family)
    pooling = pooling or {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    paths = {"Transformer": "", "Pooling": "1_Pooling", "Dense": "2_Dense", "Normalize": "3"}
    modules = [
        {"type": f"sentence_transformers.models.{kind}", "path": path}
        for kind, path in paths.items()
    ]
    write_json(directory / "modules.json", modules)
    write_json(directory / "sentence_bert_config.json", {"max_seq_length": 20})
    write_json(directory / "1_Pooling/config.json", pooling)
    dense_config = {
        "in_features": HIDDEN_SIZE,
        "out_features": 16,
        "activation_function": "torch.nn.modules.activation.Tanh",
    }
    write_json(directory / "2_Dense/config.json", dense_config)
    dense = torch.nn.Linear(HIDDEN_SIZE, 16)
    save_file(dense.state_dict(prefix="linear."), directory / "2_Dense/model.safetensors")
    tokenizer.enable_truncation(20)

    @torch.no_grad()
    def embed_text(text):
        states = network(torch.tensor([tokenizer.encode(text).ids])).last_hidden_state[0]
        pooled = {"mean": states.mean(0), "max": states.amax(0), None: states[0]}
        return dense(pooled[pooling.get("pooling_mode")]).tanh()

    return embed_text


def save_metricx_tokenizer(directory):
    directory.mkdir(exist_ok=True)
    with (directory / "spiece.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([*WORDS, "source: candidate: reference:"]),
            model_writer=file,
            vocab_size=40,
            hard_vocab_limit=False,
            pad_id=0,
            eos_id=1,
            unk_id=2,
            bos_id=-1,
            minloglevel=2,
        )


def create_metricx_config():
    return transformers.MT5Config(
        d_model=16, d_kv=8, d_ff=32, num_layers=2, num_heads=2, tie_word_embeddings=False
    )
