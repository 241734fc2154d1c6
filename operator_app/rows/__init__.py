"""Rows as primaries: the author's table, and the framework's record of each row. Read `tracker` first."""
