"""The {{ name }} operator, as a Django app."""
