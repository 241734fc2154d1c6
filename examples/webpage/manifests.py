"""The manifests of a page's children. `ctx.apply` adds the namespace and the ownerReference."""

from typing import Any

from operator_app import Manifest

ISTIO = "networking.istio.io/v1"


def html(name: str, text: str) -> Manifest:
    return _child("v1", "ConfigMap", name, suffix="-html", data={"index.html": text})


def deployment(name: str) -> Manifest:
    server = {
        "name": "nginx",
        "image": "nginx:1.28",
        "ports": [{"containerPort": 80}],
        "volumeMounts": [{"name": "html", "mountPath": "/usr/share/nginx/html"}],
    }
    pod = {
        "metadata": {"labels": _labels(name)},
        "spec": {"containers": [server], "volumes": [{"name": "html", "configMap": {"name": f"{name}-html"}}]},
    }
    return _child("apps/v1", "Deployment", name, spec={"selector": {"matchLabels": _labels(name)}, "template": pod})


def service(name: str) -> Manifest:
    return _child("v1", "Service", name, spec={"selector": _labels(name), "ports": [{"name": "http", "port": 80}]})


def ingress(name: str, host: str) -> Manifest:
    path = {"path": "/", "pathType": "Prefix", "backend": {"service": {"name": name, "port": {"number": 80}}}}
    return _child("networking.k8s.io/v1", "Ingress", name, spec={"rules": [{"host": host, "http": {"paths": [path]}}]})


def certificate(name: str, host: str) -> Manifest:
    issuer = {"kind": "ClusterIssuer", "name": "webpages"}
    spec = {"dnsNames": [host], "secretName": f"{name}-tls", "issuerRef": issuer}
    return _child("cert-manager.io/v1", "Certificate", name, spec=spec)


def gateway(name: str, host: str, tls: bool) -> Manifest:
    server: Manifest = {"hosts": [host], "port": {"name": "http", "number": 80, "protocol": "HTTP"}}
    if tls:
        server["port"] = {"name": "https", "number": 443, "protocol": "HTTPS"}
        server["tls"] = {"mode": "SIMPLE", "credentialName": f"{name}-tls"}
    return _child(ISTIO, "Gateway", name, spec={"selector": {"istio": "ingressgateway"}, "servers": [server]})


def destination_rule(name: str) -> Manifest:
    policy = {"loadBalancer": {"simple": "LEAST_REQUEST"}}
    return _child(ISTIO, "DestinationRule", name, spec={"host": name, "trafficPolicy": policy})


def virtual_service(name: str, host: str) -> Manifest:
    route = {"route": [{"destination": {"host": name, "port": {"number": 80}}}]}
    return _child(ISTIO, "VirtualService", name, spec={"hosts": [host], "gateways": [name], "http": [route]})


def _child(api_version: str, kind: str, page: str, suffix: str = "", **fields: Any) -> Manifest:
    metadata = {"name": page + suffix, "labels": _labels(page)}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def _labels(page: str) -> dict[str, str]:
    return {"app.kubernetes.io/name": "webpage", "app.kubernetes.io/instance": page}
