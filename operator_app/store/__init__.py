"""The only code that speaks to Redis. It takes and returns dataclasses; `schema.py` declares what is stored."""
