__pycache__/
.pytest_cache/
/.operator/
/.venv/
.env
