"""Generators other than ensembles: prompted language models, local or behind an endpoint.

`search.generator` defines the interface, and `registry` lists every implementation.
"""
