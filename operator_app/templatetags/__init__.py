"""Template tags for the admin pages."""
