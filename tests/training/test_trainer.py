import math
from dataclasses import replace

import pytest
import torch
from fixtures import ARCHITECTURES, generate_toy_pairs

from antiphon.errors import AntiphonError
from antiphon.search.ensemble import Ensemble
from antiphon.search.options import SearchOptions
from antiphon.training import checkpoints, trainer
from antiphon.training.checkpoints import TrainingState
from antiphon.training.optimizers import OptimizerGroup
from antiphon.training.trainer import request_checkpoint, train_model


class SimulatedKill(BaseException):
    pass


@pytest.fixture
def checkpoint_path(tmp_path):
    return tmp_path / "checkpoint.safetensors"


@pytest.fixture
def save_every_step(tmp_path, monkeypatch):
    request_checkpoint(tmp_path)
    monkeypatch.setattr(trainer, "report_progress", lambda *_: request_checkpoint(tmp_path))


def train_until_killed(step, context, checkpoint_path, monkeypatch):
    """Leave a checkpoint from just before the update that completes `step`."""

    def report_progress(completed_steps, *_):
        if completed_steps == step - 1:
            request_checkpoint(checkpoint_path.parent)
        if completed_steps == step:
            raise SimulatedKill

    with monkeypatch.context() as patch, pytest.raises(SimulatedKill):
        patch.setattr(trainer, "report_progress", report_progress)
        train_model(context, checkpoint_path)


def load_state(context, checkpoint_path):
    network = context.model.network
    state = TrainingState(network, OptimizerGroup(network, context.plan))
    state.load_checkpoint(checkpoint_path)
    return state


def assert_identical_weights(context, other_context):
    actual, expected = (item.model.network.get_tensors() for item in (context, other_context))
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_model_learns_the_toy_language(create_context, checkpoint_path, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("requires a GPU")
    context = create_context(device, steps=600, dropout=0)
    train_model(context, checkpoint_path)
    sources, targets = zip(*generate_toy_pairs(40, seed=2), strict=True)
    model = replace(context.model, network=context.model.network.eval())
    translations = [
        model.decode_target(best.tokens)
        for best, *_ in Ensemble([model]).search(sources, SearchOptions())
    ]
    assert sum(map(str.__eq__, translations, targets)) >= 34


@pytest.mark.parametrize(
    "options",
    [
        *({"architecture": architecture} for architecture in ARCHITECTURES.values()),
        {"precision": "bfloat16"},
        {"precision": "int8"},
        {"optimizer": "adam", "schedule": "plateau"},
        {"optimizer": "sgd", "schedule": "halving", "loss_per": "sentence", "batch_sentences": 64},
    ],
)
def test_resuming_gives_identical_weights(create_context, checkpoint_path, monkeypatch, options):
    uninterrupted, resumed = create_context(**options), create_context(**options)
    curve = train_model(uninterrupted, checkpoint_path.with_name("other")).curve
    train_until_killed(7, create_context(**options), checkpoint_path, monkeypatch)
    train_until_killed(13, create_context(**options), checkpoint_path, monkeypatch)
    assert load_state(create_context(**options), checkpoint_path).progress.step == 12
    assert train_model(resumed, checkpoint_path).curve == curve
    assert_identical_weights(resumed, uninterrupted)


def test_batch_with_infinite_gradient_is_skipped(create_context, checkpoint_path, caplog):
    context, factors = create_context(), iter([1, 1, math.inf])
    network = context.model.network
    network.output.bias.register_hook(lambda gradient: gradient * next(factors, 1))
    assert train_model(context, checkpoint_path).step == 20
    assert all(tensor.isfinite().all() for tensor in network.get_tensors().values())
    assert "Step 3: skipped" in caplog.text


@pytest.mark.usefixtures("save_every_step")
@pytest.mark.parametrize(
    "overrides", [{}, {"precision": "int8"}, {"optimizer": "adam"}, {"optimizer": "sgd"}]
)
def test_divergence_keeps_the_last_valid_checkpoint(create_context, checkpoint_path, overrides):
    options = {"learning_rate": 1e6, **overrides}
    with pytest.raises(AntiphonError, match=r"diverged.*learning rate"):
        train_model(create_context(**options), checkpoint_path)
    load_state(loaded := create_context(**options), checkpoint_path)
    assert_identical_weights(loaded, create_context(**options))


def test_large_output_gets_a_shortlist_from_dev(create_context, checkpoint_path, monkeypatch):
    calls = []
    monkeypatch.setattr(trainer, "is_shortlist_worthwhile", lambda output: True)
    monkeypatch.setattr(trainer, "calibrate_shortlist", lambda *arguments: calls.append(arguments))
    train_model(context := create_context(steps=2), checkpoint_path)
    ((model, inputs),) = calls
    batches = trainer._sample_dev_batches(context, 500)
    assert model is context.model and not model.network.training
    assert sum(map(len, inputs)) == sum(len(batch.inputs.tokens) for batch in batches)


def test_divergence_at_the_last_step_raises(create_context, checkpoint_path):
    with pytest.raises(AntiphonError, match="diverged"):
        train_model(create_context(learning_rate=1e6, steps=1), checkpoint_path)


@pytest.mark.usefixtures("save_every_step")
def test_full_disk_keeps_the_previous_checkpoint(create_context, checkpoint_path, monkeypatch):
    save_tensors = checkpoints.save_tensors

    def fail_at_step_five(tensors, path, **metadata):
        save_tensors(tensors, path, **metadata)
        if metadata["progress"].startswith('{"step": 5,'):
            path.write_bytes(path.read_bytes()[:1000])
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(AntiphonError) as failure:
        patch.setattr(checkpoints, "save_tensors", fail_at_step_five)
        train_model(create_context(), checkpoint_path)
    assert f"{checkpoint_path}: No space left" in str(failure.value)
    assert list(checkpoint_path.parent.iterdir()) == [checkpoint_path]
    assert load_state(create_context(), checkpoint_path).progress.step == 4
    train_model(resumed := create_context(), checkpoint_path)
    train_model(uninterrupted := create_context(), checkpoint_path.with_name("other"))
    assert_identical_weights(resumed, uninterrupted)


def test_tensorboard_has_each_step_once_after_resuming(
    create_context, checkpoint_path, monkeypatch
):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    def report_progress(step, *_):
        if step == 7:
            request_checkpoint(checkpoint_path.parent)

    monkeypatch.setattr(trainer, "report_progress", report_progress)
    log_directory = checkpoint_path.with_name("logs")
    for _ in range(2):
        curve = train_model(create_context(), checkpoint_path, log_directory).curve
    events = EventAccumulator(str(log_directory)).Reload()
    assert [event.step for event in events.Scalars("loss/train")] == list(range(1, 21))
    dev_losses = {event.step: event.value for event in events.Scalars("loss/dev")}
    assert dev_losses == pytest.approx({point["step"]: point["dev"] for point in curve})


def test_checkpoint_request_applies_once_to_its_directory(create_context, tmp_path):
    for name in ("requested", "other"):
        (tmp_path / name).mkdir()
    request_checkpoint(tmp_path / "requested")
    for name in ("other", "requested"):
        train_model(create_context(steps=2), tmp_path / name / "checkpoint")
    assert list(tmp_path.glob("*/*")) == [tmp_path / "requested" / "checkpoint"]
    assert load_state(create_context(), tmp_path / "requested" / "checkpoint").progress.step == 0
