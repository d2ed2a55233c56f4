"""The choice among torch's attention backends."""

from contextlib import AbstractContextManager

from torch.nn.attention import SDPBackend, sdpa_kernel

# torch's switches are process-wide, so the backends that accept a mask stay on for other threads.
_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def disable_cudnn_attention() -> AbstractContextManager[object]:
    """Exclude cuDNN, which newer GPUs prefer but which builds an execution plan for each shape.

    Inside the block, `varlen_attn` has only flash attention left, also for its backward pass.
    """
    return sdpa_kernel(_BACKENDS)
