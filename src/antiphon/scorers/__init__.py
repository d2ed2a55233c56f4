"""Scorers: one number for each pair of a source and a hypothesis.

`base` defines the interface, and `registry` lists every implementation other than ensembles.
"""
