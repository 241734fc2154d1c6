"""Declarations: what an author writes down. Nothing here does I/O."""
