"""Generates CRDs and RBAC roles from the controllers' declarations."""
