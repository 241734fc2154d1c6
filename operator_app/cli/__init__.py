"""The `operator-app` command, and the development supervisor that it shares with `manage.py runoperator`."""
