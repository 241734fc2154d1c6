"""Calls an author's `fetch`, and checks the keys and values of external sources."""
