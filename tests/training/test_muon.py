import pytest
import torch

from antiphon.training.muon import Muon, orthogonalize_matrices

# Repeating this polynomial converges to the exact polar factor.
CONVERGENT_POLYNOMIAL = (1.875, -1.25, 0.375)


def test_newton_schulz_approximates_the_polar_factor():
    matrices = torch.randn(3, 16, 48, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    values = left.mT @ orthogonalize_matrices(matrices) @ right.mT
    assert torch.allclose(values, torch.eye(16), atol=0.15)


@pytest.mark.parametrize("shape", [(64, 256), (256, 64), (64, 64)])
def test_newton_schulz_is_bounded_in_bfloat16_at_any_rank_and_scale(shape):
    torch.manual_seed(0)
    matrices = torch.stack(
        [
            torch.randn(shape[0], rank) @ torch.randn(rank, shape[1]) * scale
            for rank in (0, 1, 2, 3, 7, 8, 20, 50, 64)
            for scale in (1e-8, 1e-3, 10)
        ]
    )
    norms = torch.linalg.matrix_norm(orthogonalize_matrices(matrices.bfloat16()).float(), 2)
    assert not norms[:3].any() and norms[3:].min() > 0.8 and norms.max() < 1.25


def assert_updates_match_torch(tolerance):
    torch.manual_seed(0)
    initial = [torch.randn(shape) * 0.1 for shape in [(8, 24), (24, 8), (16, 16)]]
    actual, expected = ([matrix.clone() for matrix in initial] for _ in range(2))
    optimizers = (
        Muon(actual, 0.02, 0.05, torch.float32),
        torch.optim.Muon(
            expected, 0.02, 0.05, 0.9, ns_coefficients=CONVERGENT_POLYNOMIAL, ns_steps=21
        ),
    )
    for _ in range(4):
        for matrix, reference in zip(actual, expected, strict=True):
            matrix.grad = torch.randn_like(matrix)
            reference.grad = matrix.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for matrix, reference, start in zip(actual, expected, initial, strict=True):
        assert (matrix - reference).norm() < tolerance * (reference - start).norm()


def test_updates_approximate_exact_orthogonalization():
    """The tolerance is that of the three polynomials on the singular values."""
    assert_updates_match_torch(tolerance=0.15)


def test_momentum_and_weight_decay_match_torch(monkeypatch):
    """Exact orthogonalization on both sides isolates the rest of the update."""
    monkeypatch.setattr("antiphon.training.muon._POLYNOMIALS", [CONVERGENT_POLYNOMIAL] * 21)
    assert_updates_match_torch(tolerance=0.05)
