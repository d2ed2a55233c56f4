"""The CUDA backend: static-shape decoding in CUDA graphs, and fused layers for training."""
