"""Conversion of Hugging Face checkpoints to Antiphon models."""
