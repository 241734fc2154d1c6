"""The Django project that runs the operator."""
