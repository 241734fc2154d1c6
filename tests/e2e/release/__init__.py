"""Tests that keep what commit 7ada42b released working. `generate.py` wrote the files in `recorded/`."""
