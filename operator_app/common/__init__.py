"""Helpers that every kind of process uses. They know nothing of Redis or the API server."""
