"""The report of a build, as JSON and as an HTML page."""
