"""What an author declares, and pure functions on Kubernetes objects. Nothing here does I/O."""
