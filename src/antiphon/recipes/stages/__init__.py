"""Stage functions. Each takes a `StageContext` and writes to its output directory."""
