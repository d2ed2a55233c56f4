"""Readers for corpus file formats, one per module."""
