"""A Django app whose rows are primaries."""
