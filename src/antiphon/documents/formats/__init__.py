"""The `DocumentFormat` interface, its registry, and one module or package per format."""
