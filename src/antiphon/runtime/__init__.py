"""Devices, CPU features, threads and memory."""
