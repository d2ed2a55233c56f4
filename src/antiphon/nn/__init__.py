"""The layers that networks and search are built from.

The modules here are reference implementations in torch, which run and train on any device.
`backends.apply_backend` replaces them with the optimized implementations in `cpu` and `cuda`.

Batches are packed, not padded: activations are [rows, hidden_size], with one row per token and the
sentences of a batch concatenated. Index arrays are NumPy arrays on the host. Scores are
log-probabilities, so higher is better.
"""
