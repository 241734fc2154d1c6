"""The only code that speaks to Redis. The rules are in `lua/`; the modules here give them types."""
