"""Reading, cleaning, aligning and selecting sentence pairs."""
