"""Backends that execute stages."""
