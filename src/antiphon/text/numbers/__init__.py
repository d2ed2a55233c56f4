"""Finding numbers in text, and comparing their values across languages."""
