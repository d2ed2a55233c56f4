"""String catalogs: parsers that record source offsets, and the filling of missing keys."""
