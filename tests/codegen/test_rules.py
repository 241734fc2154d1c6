"""`Rule`, `Immutable`, `x-kubernetes-*` keys, columns and scale, judged by the real API server."""

import secrets
from typing import Annotated, Any

import pytest
from kubernetes.client import V1ResourceRequirements
from pydantic import AliasChoices, BaseModel, Field, create_model

from operator_app import ApiError, Immutable, Kind, Rule, Scale
from operator_app.codegen.crds import crd_for
from operator_app.codegen.verification import install_generated
from operator_app.core.errors import ConfigurationError
from tests.support.scripted import manifest


@Rule("self.low <= self.high", "low is above high")
class Range(BaseModel):
    low: int = 0
    high: int = 10


class WiderRange(Range):
    step: int = 1


class Volume(BaseModel):
    name: str
    driver: Annotated[str, Immutable] = "local"
    zone: Annotated[str | None, Immutable] = None
    size: int = 1


class Backup(BaseModel):
    bucket: Annotated[str, Immutable]
    hours: int = 24


class Shard(BaseModel):
    name: str
    volumes: list[Volume] = []


class Spec(BaseModel):
    engine: Annotated[str, Immutable] = "postgres"
    region: Annotated[str | None, Immutable] = None
    inner_optional: Annotated[str, Immutable] | None = None
    namespace: Annotated[str | None, Immutable] = None  # A word of CEL's.
    dashed: Annotated[int | None, Immutable] = Field(None, alias="with-dash")
    zones: Annotated[list[str], Immutable] = []
    volumes: list[Volume] = []
    shards: list[Shard] = []
    by_name: dict[str, Backup] = {}
    backup: Backup | None = None
    fixed: Annotated[Range, Immutable] = Range()
    narrow: Annotated[Range, Rule("self.high <= 10", "too wide")] = Range()
    free: Range = Range()
    wider: WiderRange | None = None
    limits: Annotated[V1ResourceRequirements | None, Immutable] = None
    even: Annotated[int | None, Rule("self % 2 == 0", "must be\n even")] = None
    spelled: Annotated[int, Rule("self < 5", "too many")] = Field(0, validation_alias=AliasChoices("spelled", "old"))
    raw: int = Field(1, json_schema_extra={"x-kubernetes-validations": [{"rule": "self > 0", "message": "raw rule"}]})
    unique: list[str] = Field([], json_schema_extra={"x-kubernetes-list-type": "set"})


class Status(BaseModel):
    address: Annotated[str | None, Immutable] = None
    members: Annotated[int, Rule("self >= 0", "not negative")] = 0
    required: str


START = {
    "region": "eu",
    "zones": ["a"],
    "volumes": [{"name": "data", "zone": "a"}, {"name": "logs"}],
    "shards": [{"name": "one", "volumes": [{"name": "data"}]}],
    "by_name": {"daily": {"bucket": "one"}},
    "backup": {"bucket": "one"},
    "limits": {"limits": {"cpu": "1"}},
}
DATA, LOGS = START["volumes"]


@pytest.fixture(scope="module")
def kind(module_rig):
    made = Kind(f"{module_rig.group}/v1", "Store", spec=Spec, status=Status)
    module_rig.install(crd_for(made))
    return made


@pytest.fixture
def change(module_rig, kind):
    name = module_rig.create(manifest(kind, f"s{secrets.token_hex(4)}", spec=START))["metadata"]["name"]
    return lambda patch, **options: module_rig.patch(kind, name, patch, **options)


@pytest.mark.parametrize(
    ("spec", "refusal"),
    [
        ({"engine": "mysql"}, "spec.engine is immutable"),
        ({"region": "us"}, "spec.region is immutable"),
        ({"region": None}, "spec.region is immutable, so it cannot be set or unset"),
        (None, "spec.region is immutable"),
        ({"inner_optional": "a"}, "spec.inner_optional is immutable"),
        ({"namespace": "a"}, "spec.namespace is immutable"),
        ({"with-dash": 1}, "spec.with-dash is immutable"),
        ({"zones": ["a", "b"]}, "spec.zones is immutable"),
        ({"zones": None}, "spec.zones is immutable"),
        ({"volumes": [LOGS, DATA | {"driver": "nfs"}]}, r"spec.volumes\[\].driver is immutable"),
        ({"volumes": [{"name": "data"}]}, r"spec.volumes\[\].zone is immutable"),
        ({"volumes": [LOGS | {"zone": "b"}]}, r"spec.volumes\[\].zone is immutable"),
        ({"shards": [{"name": "one", "volumes": [DATA]}]}, r"spec.shards\[\].volumes\[\].zone is immutable"),
        ({"by_name": {"daily": {"bucket": "two"}}}, r"spec.by_name\[\].bucket is immutable"),
        ({"backup": {"bucket": "two"}}, "spec.backup.bucket is immutable"),
        ({"backup": None}, "spec.backup.bucket is immutable"),
        ({"fixed": {"low": 1}}, "spec.fixed is immutable"),
        ({"limits": {"limits": {"cpu": "2"}}}, "spec.limits is immutable"),
        ({"narrow": {"high": 11}}, "too wide"),
        ({"narrow": {"low": 5, "high": 4}}, "low is above high"),
        ({"wider": {"low": 11}}, "low is above high"),
        ({"even": 3}, "must be even"),
        ({"old": 5}, "too many"),
        ({"raw": 0}, "raw rule"),
        ({"unique": ["a", "a"]}, "Duplicate value"),
    ],
    ids=str,
)
def test_the_server_refuses(change, spec, refusal):
    with pytest.raises(ApiError, match=refusal):
        change({"spec": spec})


@pytest.mark.parametrize(
    "spec",
    [
        {"volumes": [LOGS, DATA | {"size": 2}]},
        {"volumes": [DATA, {"name": "new", "driver": "nfs", "zone": "b"}]},
        {"by_name": {"daily": {"hours": 1}, "weekly": {"bucket": "two"}}},
        {"backup": {"hours": 1}},
        {"free": {"low": 1, "high": 11}},  # What another field says of this model does not apply here.
        {"even": 2},
    ],
    ids=str,
)
def test_the_server_accepts(change, spec):
    assert change({"spec": spec})["metadata"]["generation"] == 2


def test_an_immutable_field_of_the_status_can_be_set_once(change):
    def write(**status):
        return change({"status": status}, subresource="status")["status"]

    assert write(observedGeneration=1) == {"observedGeneration": 1, "members": 0}
    assert write(address="a")["address"] == "a"
    for wrong, refusal in [("b", "status.address is immutable"), (None, "cannot be unset"), (7, "of type string")]:
        with pytest.raises(ApiError, match=refusal):
            write(address=wrong)
    with pytest.raises(ApiError, match="not negative"):
        write(members=-1)


class Unnamed(BaseModel):
    zone: Annotated[str, Immutable]


class FixedName(BaseModel):
    name: Annotated[str, Immutable]


@pytest.mark.parametrize(
    ("field", "options", "cause"),
    [
        (Annotated[int, Rule("self.size() >", "m")], {}, r"spec\.field: its rule: compilation failed: .*Syntax error"),
        (Annotated[Range, Rule("self.lo > 1", "m")], {}, r"spec\.field: its rule: .*undefined field 'lo'"),
        (Annotated[int, Rule("self + 1", "m")], {}, r"spec\.field: its rule: .*must evaluate to a bool"),
        (list[Annotated[int, Rule("self >= oldSelf", "m")]], {}, r"spec\.field\[\]: its rule: .*oldSelf"),
        (Annotated[list[str], Rule("self.all(a, self.all(b, a.contains(b)))", "m")], {}, r"spec\.field: .*max_length"),
        ((Annotated[int, Rule("self > 1", "too few")], 0), {}, r"spec\.field: its default is refused: .*too few"),
        (list[Unnamed], {}, r"spec\.field has an Immutable in its items, and no key"),
        (list[FixedName], {}, r"spec\.field\[\]\.name is Immutable and is the list's key"),
        (Annotated[Any, Immutable], {}, r"spec\.field is Immutable and has no one type"),
        (Range | str, {}, r"spec\.field is a union"),
        (int, {"columns": {"Size": ".spec.feild"}}, "spec.feild in the column 'Size' .* did you mean field"),
        (str, {"scale": Scale(".spec.field", ".status.replicas")}, "spec.field in its Scale must be of the type int"),
        (int | None, {"scale": Scale(".spec.field", ".status.replicas")}, "spec.field in its Scale can be unset"),
    ],
)
def test_what_the_server_would_refuse_is_an_error_that_names_the_field(module_rig, field, options, cause):
    model = create_model("Wrong", field=field if isinstance(field, tuple) else (field, ...))
    with pytest.raises(ConfigurationError, match=cause) as error:
        crd = crd_for(Kind(f"{module_rig.group}/v1", "Wrong", spec=model, **options))
        install_generated(module_rig.kube, [crd], manager="test")
    assert len(str(error.value)) < 500


def test_the_command_prints_no_crd_that_a_server_would_refuse(rig):
    rig.define("""
        from typing import Annotated
        from pydantic import BaseModel

        class Spec(BaseModel):
            size: Annotated[int, Rule("self.startsWith('a')", "m")]

        Controller("sized", Kind("example.com/v1", "Sized", spec=Spec)).reconcile(lambda obj, ctx: None)
    """)
    done = rig.manage("crds")
    assert (done.returncode, done.stdout, rig.proxy.requests) == (1, "", [])
    assert "spec.size: its rule" in done.stderr and "Traceback" not in done.stderr
    assert "startsWith" in rig.manage("crds", "--no-verify").stdout
