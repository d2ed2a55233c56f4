"""Causal language models, run by transformers. Nothing here depends on translation."""
