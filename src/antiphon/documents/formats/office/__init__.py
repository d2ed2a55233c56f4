"""Office Open XML and OpenDocument files, whose XML parts are edited in place."""
