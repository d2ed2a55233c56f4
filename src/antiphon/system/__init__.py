"""A translation system: generate candidates, score them, rank them and restore markup."""
