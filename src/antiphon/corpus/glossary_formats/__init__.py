"""Readers of glossary files. Each yields `TermEntry` records."""
