"""The routes for programs: REST, metrics and the probes."""
