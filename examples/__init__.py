"""Whole operators, each a package with `operators.py`, `sample.yaml` and, if it has one, `crd.yaml`."""
