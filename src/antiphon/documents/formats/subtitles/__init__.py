"""Subtitles. A sentence is translated whole, then distributed over its lines and cues."""
