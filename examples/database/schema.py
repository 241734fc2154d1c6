"""The Database kind. `manage.py crds Database` prints its CRD."""

from typing import Annotated

from kubernetes.client import V1ResourceRequirements
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from operator_app import Immutable, Kind, Rule, Scale


class Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Migration(Model):
    image: str
    command: list[str] | None = None


class DatabaseSpec(Model):
    image: str = Field("postgres:17", description="With several replicas, the image has to set up the replication.")
    replicas: int = Field(1, ge=0)
    storage_gi: Annotated[int, Rule("self >= oldSelf", "a volume cannot shrink")] = Field(1, ge=1)
    storage_class: Annotated[str | None, Immutable] = None
    resources: V1ResourceRequirements | None = None
    migration: Migration | None = Field(None, description="Runs once the server is ready, and again when it changes.")


class DatabaseStatus(Model):
    replicas: int = 0
    selector: str | None = None
    host: str | None = None
    migrated_by: str | None = Field(None, description="The image of the last migration that completed.")


Database = Kind(
    "database.example.com/v1",
    "Database",
    spec=DatabaseSpec,
    status=DatabaseStatus,
    columns={"Replicas": ".status.replicas", "Gi": ".spec.storageGi"},
    scale=Scale(".spec.replicas", ".status.replicas", ".status.selector"),
)
