"""Runs Kubernetes from a Django model: each Store in the admin gets a Deployment, with no CRD."""
