"""The children of a Database, as models of the `kubernetes` package."""

from kubernetes import client as k8s

from examples.database.schema import DatabaseSpec, Migration

LABEL = "database.example.com/name"
PORT = 5432


def secret(name: str, password: str) -> k8s.V1Secret:
    return k8s.V1Secret(metadata=k8s.V1ObjectMeta(name=name), string_data={"password": password})


def service(name: str) -> k8s.V1Service:
    spec = k8s.V1ServiceSpec(cluster_ip="None", selector={LABEL: name}, ports=[k8s.V1ServicePort(port=PORT)])
    return k8s.V1Service(metadata=k8s.V1ObjectMeta(name=name), spec=spec)


def server(name: str, spec: DatabaseSpec) -> k8s.V1StatefulSet:
    container = k8s.V1Container(
        name="database",
        image=spec.image,
        env=[_password("POSTGRES_PASSWORD", name), k8s.V1EnvVar(name="PGDATA", value="/data/postgres")],
        resources=spec.resources,
        readiness_probe=k8s.V1Probe(tcp_socket=k8s.V1TCPSocketAction(port=PORT)),
        volume_mounts=[k8s.V1VolumeMount(name="data", mount_path="/data")],
    )
    claim = k8s.V1PersistentVolumeClaimSpec(
        access_modes=["ReadWriteOnce"],
        storage_class_name=spec.storage_class,
        resources=k8s.V1VolumeResourceRequirements(requests={"storage": f"{spec.storage_gi}Gi"}),
    )
    return k8s.V1StatefulSet(
        metadata=k8s.V1ObjectMeta(name=name),
        spec=k8s.V1StatefulSetSpec(
            replicas=spec.replicas,
            service_name=name,
            selector=k8s.V1LabelSelector(match_labels={LABEL: name}),
            template=k8s.V1PodTemplateSpec(
                metadata=k8s.V1ObjectMeta(labels={LABEL: name}), spec=k8s.V1PodSpec(containers=[container])
            ),
            volume_claim_templates=[k8s.V1PersistentVolumeClaim(metadata=k8s.V1ObjectMeta(name="data"), spec=claim)],
        ),
    )


def migration(name: str, wanted: Migration) -> k8s.V1Job:
    environment = [_password("PGPASSWORD", name), k8s.V1EnvVar(name="PGHOST", value=f"{name}-0.{name}")]
    container = k8s.V1Container(name="migrate", image=wanted.image, command=wanted.command, env=environment)
    template = k8s.V1PodTemplateSpec(spec=k8s.V1PodSpec(restart_policy="Never", containers=[container]))
    return k8s.V1Job(metadata=k8s.V1ObjectMeta(name=f"{name}-migration"), spec=k8s.V1JobSpec(template=template))


def _password(variable: str, name: str) -> k8s.V1EnvVar:
    source = k8s.V1EnvVarSource(secret_key_ref=k8s.V1SecretKeySelector(name=name, key="password"))
    return k8s.V1EnvVar(name=variable, value_from=source)
