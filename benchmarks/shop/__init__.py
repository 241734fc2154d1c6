"""The Django project whose rows the benchmark saves."""
