"""Parallel corpus filtering: measure every pair, apply the rules, then write the result."""
