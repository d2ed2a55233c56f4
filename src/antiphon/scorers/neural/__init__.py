"""Pretrained scorers: sentence encoders, COMET and MetricX. `base` has their common interface."""
