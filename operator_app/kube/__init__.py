"""The only code that speaks to the API server. Start reading at `client.py`."""
