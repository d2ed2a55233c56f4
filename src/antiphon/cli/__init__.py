"""CLI commands. Each module parses its arguments, calls the library and prints the result."""
