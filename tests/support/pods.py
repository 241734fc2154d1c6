"""A Pod as a cluster holds it: one container of a Deployment, scheduled and running."""

import uuid

TIME = "2026-01-05T09:30:00Z"
CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
TOKEN_MOUNT = {
    "name": "kube-api-access-x7k2p",
    "readOnly": True,
    "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount",
}
TOKEN_SOURCES = [
    {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
    {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}]}},
]


def running_pod(number, namespace="space"):
    """Ten Pods in a row belong to one app."""
    app = f"shop-{number // 10}"
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{app}-7d9f8c6b5d", "controller": True}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": f"{app}-7d9f8c6b5d-{number:05x}",
            "generateName": f"{app}-7d9f8c6b5d-",
            "namespace": namespace,
            "uid": str(uuid.UUID(int=number)),
            "resourceVersion": str(1_000_000 + number),
            "creationTimestamp": TIME,
            "labels": {"app": app, "tier": "web", "pod-template-hash": "7d9f8c6b5d"},
            "ownerReferences": [owner | {"uid": str(uuid.UUID(int=number // 10)), "blockOwnerDeletion": True}],
        },
        "spec": _spec(number),
        "status": _status(number),
    }


def _spec(number):
    container = {
        "name": "web",
        "image": "example.com/shop/web:1.4.2",
        "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        "volumeMounts": [TOKEN_MOUNT],
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "imagePullPolicy": "IfNotPresent",
    }
    toleration = {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    return {
        "volumes": [{"name": TOKEN_MOUNT["name"], "projected": {"sources": TOKEN_SOURCES, "defaultMode": 420}}],
        "containers": [container],
        "restartPolicy": "Always",
        "terminationGracePeriodSeconds": 30,
        "dnsPolicy": "ClusterFirst",
        "serviceAccountName": "default",
        "serviceAccount": "default",
        "nodeName": f"node-{number % 200}",
        "securityContext": {},
        "schedulerName": "default-scheduler",
        "tolerations": [toleration | {"key": f"node.kubernetes.io/{key}"} for key in ("not-ready", "unreachable")],
        "priority": 0,
        "enableServiceLinks": True,
        "preemptionPolicy": "PreemptLowerPriority",
    }


def _status(number):
    host, address = f"10.0.0.{number % 200}", f"10.244.{number // 250 % 250}.{number % 250}"
    container = {
        "name": "web",
        "state": {"running": {"startedAt": TIME}},
        "lastState": {},
        "ready": True,
        "restartCount": 0,
        "image": "example.com/shop/web:1.4.2",
        "imageID": f"example.com/shop/web@sha256:{142:064x}",
        "containerID": f"containerd://{number:064x}",
        "started": True,
        "volumeMounts": [TOKEN_MOUNT | {"recursiveReadOnly": "Disabled"}],
    }
    return {
        "phase": "Running",
        "conditions": [
            {"type": type, "status": "True", "lastProbeTime": None, "lastTransitionTime": TIME} for type in CONDITIONS
        ],
        "hostIP": host,
        "hostIPs": [{"ip": host}],
        "podIP": address,
        "podIPs": [{"ip": address}],
        "startTime": TIME,
        "containerStatuses": [container],
        "qosClass": "Burstable",
    }
