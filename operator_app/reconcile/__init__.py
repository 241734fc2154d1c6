"""The worker's side. Read `doorman`, `runner`, `run`, then `context` to follow a wake-up to the author."""
