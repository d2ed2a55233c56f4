"""String catalogs as documents. `antiphon.catalogs` has the parsers."""
