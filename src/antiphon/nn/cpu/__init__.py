"""The CPU backend: int8 GEMM, and Numba kernels for the operations around it.

Each row is computed independently and in a fixed order, so a sentence's result never depends on
its batch.
"""
