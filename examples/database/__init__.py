"""A database server with a password, volumes that grow, and migrations."""
