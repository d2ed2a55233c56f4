"""Checks, confidence and reports: which translations need review. Nothing here needs a model."""
