"""Serves the HTML of a WebPage, behind an Ingress or an Istio gateway."""
