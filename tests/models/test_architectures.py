import numpy as np
import pytest
import torch
from fixtures import ARCHITECTURES, create_random_model, generate_toy_pairs

from antiphon.models.config import PRESETS
from antiphon.models.model import create_network
from antiphon.ragged import Ragged
from antiphon.search.ensemble import Ensemble
from antiphon.search.options import SearchOptions
from antiphon.training.batching import Batch
from antiphon.training.dataset import EncodedPairs
from antiphon.training.loss import compute_loss, compute_nll


@pytest.mark.parametrize(
    ("name", "millions"), [("umd-rnn", 108.77), ("umd-deep-rnn", 165.46), ("umd", 259.94)]
)
def test_umd_parameter_counts_match_paper_table_2(name, millions):
    network = create_network(PRESETS[name], 49_475, 32_102)
    assert sum(map(torch.numel, network.parameters())) / 1e6 == pytest.approx(millions, rel=0.001)


def test_rnn_encoder_matches_torch_lstm():
    network = create_random_model(architecture=ARCHITECTURES["luong"]).network
    reference = torch.nn.LSTM(20, 20, num_layers=2, bidirectional=True).requires_grad_(False)
    for layer, lstms in enumerate(network.encoder):
        for suffix, lstm in zip((f"l{layer}", f"l{layer}_reverse"), lstms, strict=True):
            getattr(reference, f"weight_ih_{suffix}").copy_(lstm.input_projection.weight)
            getattr(reference, f"weight_hh_{suffix}").copy_(lstm.recurrent_projection.weight)
            getattr(reference, f"bias_ih_{suffix}").copy_(lstm.input_projection.bias)
            getattr(reference, f"bias_hh_{suffix}").zero_()
    sentences = [[3, 4], [5, 6, 7, 8, 9], [10]]
    state = network.encode(Ragged.from_sequences(sentences))
    values = state.key_values[:, 48:88].split([2, 5, 1])
    for index, sentence in enumerate(sentences):
        outputs, (_, cells) = reference(network.source_embedding[sentence])
        assert torch.allclose(values[index], outputs, atol=1e-5)
        assert torch.allclose(state.layer_states[1][1][index], cells[2:].flatten(), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", PRESETS)
def test_preset_trains_and_decodes(name):
    model, pairs = create_random_model(architecture=PRESETS[name]), generate_toy_pairs(4)
    model.network.initialize_weights()
    model.network.requires_grad_(True)
    sources = Ragged.from_sequences([model.source_tokenizer.encode(text) for text, _ in pairs])
    targets = Ragged.from_sequences([model.target_tokenizer.encode(text) for _, text in pairs])
    batch = Batch.from_pairs(model, EncodedPairs(sources, targets))
    loss = compute_loss(model.network, batch, "float32")
    loss.backward(1 / batch.token_count)
    torch.nn.utils.clip_grad_norm_(model.network.parameters(), 1)
    torch.optim.SGD(model.network.parameters(), 0.01).step()
    assert compute_nll(model.network, batch, "float32") < loss.nll
    ((best, _),) = Ensemble([model]).search([pairs[0][0]], SearchOptions(beam_size=2))
    assert np.isfinite(best.score)


def test_transformer_initialization_scales_residual_outputs():
    torch.manual_seed(0)
    network = create_network(ARCHITECTURES["t5-like"], 100, 100)
    network.initialize_weights()
    for key, weight in network.named_parameters():
        if weight.dim() == 2:
            expected = 0 if "relative_bias" in key else 0.3 if "output_projection" in key else 1
            assert weight.std().item() * weight.shape[1] ** 0.5 == pytest.approx(expected, rel=0.1)
