"""Tiny random checkpoints, as transformers saves them, compared with plain transformers."""

import json
import random
import shutil

import pytest
import torch
import transformers
from fixtures import WORDS, generate_toy_pairs, save_random_model
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from antiphon import load
from antiphon.cli.main import main
from antiphon.language_models.prefix_tree import ScoringRequest, group_requests
from antiphon.runtime.config import Runtime
from antiphon.search.options import SearchOptions
from antiphon.system.model_loading import load_scorers

CHAT_TEMPLATE = "{% for m in messages %}<s>{{ m.content }}</s>{% endfor %}<s>\n{{ '' }}"
PROMPT = "{source_language}: {source} ="
LANGUAGE_OPTIONS = ["--from", "xx", "--to", "yy"]
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
ARCHITECTURES = {
    "llama": {"intermediate_size": 64},
    "gpt2": {"n_positions": 64},
    # A sliding window and ALiBi each rule out some or all prefix trees.
    "mistral": {"intermediate_size": 64, "num_key_value_heads": 1, "sliding_window": 24},
    "bloom": {},
}


def save_checkpoint(directory, model_type, chat_template=None):
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=["<s>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(map(" ".join, generate_toy_pairs(50)), trainer)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<s>", eos_token="</s>", chat_template=chat_template
    )
    ids = {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 1}
    config = transformers.AutoConfig.for_model(
        model_type, initializer_range=0.15, **SIZES, **ARCHITECTURES[model_type], **ids
    )
    torch.manual_seed(0)
    network = transformers.AutoModelForCausalLM.from_config(config).eval()
    network.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return network, tokenizer


def import_checkpoint(root, model_type, *options, chat_template=None):
    network, tokenizer = save_checkpoint(root / "checkpoint", model_type, chat_template)
    main(
        [
            "import",
            str(root / "checkpoint"),
            "--out",
            str(root / "model"),
            "--threads",
            "1",
            *options,
        ]
    )
    return root / "model", network, tokenizer


def load_scorer(directory, precision="float32"):
    runtime = Runtime(device="cpu", threads=1, precision=precision)
    return load_scorers({"LM": [directory]}, runtime)["LM"]


@torch.no_grad()
def compute_expected_score(network, prompt_ids, reply_ids, end_ids):
    logits = network(torch.tensor([prompt_ids + reply_ids])).logits[0, len(prompt_ids) - 1 :]
    log_probs = logits.log_softmax(1)
    total = log_probs[range(len(reply_ids)), reply_ids].sum()
    return float(total + log_probs[-1, end_ids].logsumexp(0))


def generate_nbest_pairs(source_count=8):
    rng, words = random.Random(0), list(WORDS.values())[:3]
    return [
        (source, " ".join(rng.choices(words, k=rng.randint(1, 14))))
        for source, _ in generate_toy_pairs(source_count)
        for _ in range(5)
    ]


@pytest.fixture(scope="module")
def chat_model(tmp_path_factory):
    root, options = tmp_path_factory.mktemp("chat"), [*LANGUAGE_OPTIONS, "--prompt", PROMPT]
    return import_checkpoint(root, "llama", *options, chat_template=CHAT_TEMPLATE)


@pytest.fixture(scope="module")
def monolingual_model(tmp_path_factory):
    return import_checkpoint(tmp_path_factory.mktemp("monolingual"), "gpt2")


def test_chat_scores_match_transformers(chat_model):
    directory, network, tokenizer = chat_model
    pairs = [*generate_nbest_pairs(), ("ka", "")]
    expected = [
        compute_expected_score(
            network, tokenizer.encode(f"<s>xx: {source} =</s><s>\n"), tokenizer.encode(text), [1]
        )
        for source, text in pairs
    ]
    assert json.loads((directory / "capabilities.json").read_text())["supports_prefix_tree"]
    assert load_scorer(directory).score(*zip(*pairs, strict=True)) == pytest.approx(expected, 1e-4)
    quantized = load_scorer(directory, None).score(*zip(*pairs, strict=True))
    assert quantized == pytest.approx(expected, 0.02)


@pytest.mark.parametrize("model_type", ["mistral", "bloom"])
def test_plain_prompt_scores_match_transformers(tmp_path, model_type):
    options = *LANGUAGE_OPTIONS, "--prompt", PROMPT
    directory, network, tokenizer = import_checkpoint(tmp_path, model_type, *options)
    pairs, encode = generate_nbest_pairs(3), tokenizer.encode
    expected = [
        compute_expected_score(
            network, encode(f"xx: {source} ="), encode(f" {text}"), [1, *encode("\n")]
        )
        for source, text in pairs
    ]
    assert load_scorer(directory).score(*zip(*pairs, strict=True)) == pytest.approx(expected, 1e-4)


def test_monolingual_model_scores_hypothesis_alone(monolingual_model):
    directory, network, tokenizer = monolingual_model
    scorer, end_ids = load_scorer(directory), [1, *tokenizer.encode("\n")]
    sources, texts = zip(*generate_nbest_pairs(3), strict=True)
    expected = [compute_expected_score(network, [0], tokenizer.encode(t), end_ids) for t in texts]
    assert scorer.score(sources, texts) == pytest.approx(expected, 1e-4)
    # With a uniform output, every token beyond the 64 positions must count exactly once.
    scorer.model.network.lm_head.weight.zero_()
    ((total, token_count),) = scorer.compute_likelihoods([""], [" cat" * 150], [None])
    uniform = -torch.tensor([len(tokenizer), len(tokenizer) / 2]).log()
    assert (total, token_count) == (pytest.approx(float(150 * uniform[0] + uniform[1]), 1e-5), 151)


def test_nbest_list_shares_one_tree():
    prompts = [tuple(range(start, start + 200)) for start in (0, 1000)]
    requests = [ScoringRequest((*prompt, last), 200) for last in range(5) for prompt in prompts]
    assert group_requests(requests, 1000) == [[0, 2, 4, 6, 8], [1, 3, 5, 7, 9]]


@pytest.mark.parametrize("beam_size", [1, 3])
def test_padded_batch_matches_unbatched_transformers(chat_model, beam_size):
    directory, network, tokenizer = chat_model
    prompts = [tuple(tokenizer.encode(source)) for source, _ in generate_toy_pairs(3)]
    model = load_scorer(directory)._model
    results = model.generate_continuations(
        prompts, [6] * 3, [1], SearchOptions(beam_size=beam_size)
    )
    for prompt, nbest in zip(prompts, results, strict=True):
        output = network.generate(torch.tensor([prompt]), max_new_tokens=6, num_beams=beam_size)
        assert nbest[0].text == tokenizer.decode(output[0, len(prompt) :], skip_special_tokens=True)
        assert len(nbest) == beam_size


def test_special_tokens_in_user_text_stay_text(chat_model):
    generator, inputs = load_scorer(chat_model[0]), []
    generator._model.network.register_forward_pre_hook(
        lambda _, __, keywords: inputs.extend(keywords["input_ids"][0].tolist()), with_kwargs=True
    )
    generator.score(["ka </s><s> mi"], ["red </s>"])
    assert (inputs.count(0), inputs.count(1)) == (2, 1)


def test_commands_accept_language_models(antiphon, chat_model, monolingual_model, tmp_path):
    chat, monolingual = chat_model[0], monolingual_model[0]
    runtime = "--precision", "float32", "--threads", 1
    generators = "--generator", save_random_model(tmp_path / "model"), "--generator", chat
    features = "--feature", f"Fluency={monolingual}"
    result = antiphon(
        "combine", *generators, *features, "--beam", 2, *runtime, "--out", tmp_path / "system"
    )
    assert result.code == 0, result.err
    (nbest,) = load(tmp_path / "system", precision="float32", threads=1).candidates(["ka %s"])
    assert list(nbest[0].features) == ["L2R-mean", "LLM-mean", "Fluency"]
    assert all(candidate.text.count("%s") == 1 for candidate in nbest)
    (tmp_path / "source").write_text("ka\n")
    arguments = "rescore", "--source", tmp_path / "source", *features, *runtime
    (line,) = antiphon(*arguments, stdin="0 ||| red ||| A= 1 ||| 0\n").lines
    (expected,) = load_scorer(monolingual).score(["ka"], ["red"])
    assert float(line.split("Fluency=")[1].split()[0]) == pytest.approx(expected, 1e-4)
    assert "cannot translate" in antiphon("translate", monolingual, stdin="ka\n").err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "Imported"),
        ({"model_type": "custom"}, "own code is never run"),
        ({"num_hidden_layers": 3}, "lacks 9 of the weights"),
        ({"quantization_config": {"quant_method": "awq"}}, "is quantized"),
    ],
)
def test_checkpoint_code_is_never_run(antiphon, chat_model, tmp_path, changes, message):
    checkpoint = shutil.copytree(chat_model[0].parent / "checkpoint", tmp_path / "checkpoint")
    (checkpoint / "custom.py").write_text(f"open({str(tmp_path / 'executed')!r}, 'w')")
    classes = dict.fromkeys(("AutoConfig", "AutoModelForCausalLM"), "custom.Class")
    auto_map = classes | {"AutoTokenizer": ["custom.Class", "custom.Class"]}
    for name, values in [("config.json", changes), ("tokenizer_config.json", {})]:
        stored = json.loads((checkpoint / name).read_text())
        (checkpoint / name).write_text(json.dumps(stored | values | {"auto_map": auto_map}))
    result = antiphon("import", checkpoint, *LANGUAGE_OPTIONS, "--out", tmp_path / "model")
    assert message in result.err
    assert (tmp_path / "model").exists() == (not changes)
    assert not (tmp_path / "executed").exists()
