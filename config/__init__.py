"""The reference Django project."""
