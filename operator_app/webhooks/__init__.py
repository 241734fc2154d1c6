"""The webhook server: admission and conversion, its certificates, and its registration."""
