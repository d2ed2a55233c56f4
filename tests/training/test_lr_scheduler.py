import pytest

from antiphon.training.lr_scheduler import get_lr_multiplier, has_converged


def test_halving_schedule_halves_in_each_of_the_last_six_epochs(create_context):
    plan = create_context(schedule="halving", steps=160, warmup_ratio=0).plan
    multipliers = [
        {get_lr_multiplier(plan, 10 * epoch + step, []) for step in range(10)}
        for epoch in range(16)
    ]
    assert multipliers == [{1}] * 10 + [{1 / 2}, {1 / 4}, {1 / 8}, {1 / 16}, {1 / 32}, {1 / 64}]


def test_plateau_schedule_reduces_the_rate_and_stops_early(create_context):
    plan = create_context(schedule="plateau", warmup_ratio=0).plan
    multipliers = [get_lr_multiplier(plan, 0, [2, 1] + [1.5] * length) for length in (7, 8, 16)]
    assert multipliers == pytest.approx([1, 0.7, 0.49])
    assert [has_converged(plan, [1] + [2] * length) for length in (31, 32)] == [False, True]
