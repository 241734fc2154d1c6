"""Manifests that follow from the declarations: CRDs and roles."""
