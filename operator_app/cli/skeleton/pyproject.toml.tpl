[tool.pytest.ini_options]
DJANGO_SETTINGS_MODULE = "config.settings"
addopts = "-p operator_app.testing.plugin"
pythonpath = ["."]
testpaths = ["tests"]
