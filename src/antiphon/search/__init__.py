"""Beam search, sampling and forced scoring, and the `Generator` interface that they implement."""
