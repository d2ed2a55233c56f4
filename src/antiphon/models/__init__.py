"""Network architectures, their configurations and presets, and model directories."""
