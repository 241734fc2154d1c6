"""Complete operators. Each is a package with `operators.py`, `sample.yaml` and, if it needs a CRD, `crd.yaml`."""
