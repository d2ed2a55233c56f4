"""Expansion of a recipe into a graph of stages."""
