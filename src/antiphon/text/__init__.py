"""Tokenization, language codes and other text processing that needs no neural model."""
