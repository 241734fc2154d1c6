"""Two resources that fight over one ConfigMap key, to show how a fight is held back and named."""
