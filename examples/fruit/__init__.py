"""Two resources that fight over one ConfigMap key, to show how the framework slows and reports a fight."""
