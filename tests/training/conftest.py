import pytest
from fixtures import ARCHITECTURE, LANGUAGES, create_random_model, generate_toy_pairs

from antiphon.runtime.config import Runtime
from antiphon.training.batching import CorpusMixture
from antiphon.training.dataset import EncodedCorpus, encode_corpus
from antiphon.training.initialization import initialize_model, prepare_for_training
from antiphon.training.options import TrainingPlan
from antiphon.training.train_step import TrainingContext


@pytest.fixture
def tokenizers():
    model = create_random_model()
    return model.source_tokenizer, model.target_tokenizer


@pytest.fixture
def create_corpus(tmp_path_factory, tokenizers):
    def create_corpus(pairs):
        directory = tmp_path_factory.mktemp("encoded")
        encode_corpus(pairs, tokenizers, 200, directory)
        return EncodedCorpus.open(directory)

    return create_corpus


@pytest.fixture
def create_context(create_corpus, tokenizers):
    """Return a factory. Equal arguments give equal contexts, each with a new untrained model."""
    data = CorpusMixture.from_corpora([create_corpus(generate_toy_pairs(300))])
    dev = create_corpus(generate_toy_pairs(20, seed=1))
    defaults = {"architecture": ARCHITECTURE, "steps": 20, "batch_tokens": 200, "dropout": 0.1}

    def create_context(device="cpu", **overrides):
        plan = TrainingPlan(**defaults | overrides)
        model = initialize_model(plan, data, tokenizers, LANGUAGES, False, seed=1)
        prepare_for_training(model, plan, Runtime(device=device))
        return TrainingContext(model, plan, data, dev, seed=1)

    return create_context
