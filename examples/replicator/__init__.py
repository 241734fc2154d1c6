"""Copies a labelled Secret into every Namespace that asks for it."""
