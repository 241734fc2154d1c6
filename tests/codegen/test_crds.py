"""Generated CRDs, judged by the real API server."""

import enum
import secrets
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal

import orjson
import pytest
from pydantic import BaseModel, ConfigDict, Field, HttpUrl, RootModel, SecretStr, StringConstraints, create_model
from pydantic.alias_generators import to_camel

from operator_app import ApiError, Controller, Kind, Terminal
from operator_app.codegen.crds import crd_for, crds_for
from operator_app.codegen.printing import as_yaml
from operator_app.core.errors import ConfigurationError
from operator_app.kube.manifests import load_manifests
from operator_app.reconcile.validation import validated_spec


class Tier(enum.Enum):
    FREE = "free"
    PAID = "paid"


class Disk(BaseModel):
    type: Literal["disk"]
    gigabytes: int = 10


class Bucket(BaseModel):
    type: Literal["bucket"]
    url: str


class Limits(BaseModel):
    """How much it may use."""

    cpu: int | str = 1
    burst: float = Field(1.5, gt=0, lt=10)


class Plan(BaseModel):
    tier: Tier | None = None


class Extras(BaseModel, extra="allow"):
    known: int = 0


class ShopSpec(BaseModel):
    """A web shop."""

    model_config = ConfigDict(alias_generator=to_camel)

    display_name: str = Field(min_length=2, max_length=20, pattern="^[A-Z]", description="Shown to buyers.")
    replicas: int = Field(1, ge=0, le=9)
    tier: Tier = Tier.FREE
    fallback: Tier | None = None
    trial: Tier | None = Tier.PAID
    history: list[Tier | None] = []
    mode: Literal["y", "1e3"] = "y"
    limits: Limits = Limits()
    peak: Limits | None = None
    ports: list[Annotated[int, Field(gt=0)]] = Field([80], max_length=2)
    tags: set[str] = Field(default_factory=set)
    quotas: dict[str, Limits] = {}
    labels: dict[Annotated[str, StringConstraints(pattern="^a")], str] = {}
    values: dict[str, Any] = {}
    anything: Any = None
    mixed: list[bool | str | None] = []
    pair: tuple[int, str] | None = None
    storage: Annotated[Disk | Bucket, Field(discriminator="type")] | None = None
    either: Disk | str | None = None
    extras: Extras | None = None
    opens: date | None = None
    since: datetime = datetime(2020, 1, 1)
    every: timedelta = timedelta(minutes=5)
    price: Decimal = Decimal("1.50")
    home: HttpUrl | None = None
    owner: str = Field("root", pattern=r"^\w+$")
    password: SecretStr = SecretStr("changeme")


FULL = {
    "displayName": "Books",
    "replicas": 0,
    "tier": "paid",
    "fallback": "paid",
    "trial": None,
    "history": ["free", None],
    "mode": "1e3",
    "limits": {"cpu": "500m", "burst": 2},
    "peak": {"cpu": 4, "burst": 9.5},
    "ports": [80, 443],
    "tags": ["a"],
    "quotas": {"web": {"cpu": 2, "burst": 1}},
    "labels": {"app": "shop"},
    "values": {"deep": {"er": [1, {"x": "y"}]}},
    "anything": [{"at": "all"}],
    "mixed": [True, "no", None],
    "pair": [1, "one"],
    "storage": {"type": "bucket", "url": "s3://books"},
    "either": {"type": "disk", "gigabytes": 1},
    "extras": {"known": 1, "unknown": {"kept": True}},
    "opens": "2030-01-02",
    "since": "2021-01-01T00:00:00",
    "every": "PT1H",
    "price": 2.5,
    "home": "https://example.com/",
    "owner": "zoë",
    "password": "other",
}


@pytest.fixture(scope="module")
def shops(module_rig):
    kind = Kind(f"{module_rig.group}/v1", "Shop", spec=ShopSpec)
    module_rig.install(crd_for(kind))
    return kind


def create(rig, kind, **fields):
    metadata = {"name": f"s{secrets.token_hex(4)}"}
    return rig.create({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata, **fields})


def test_the_server_stores_all_that_the_model_accepts_unchanged(module_rig, shops):
    assert FULL.keys() == {field.alias for field in ShopSpec.model_fields.values()}
    stored = create(module_rig, shops, spec=FULL)["spec"]
    assert stored == FULL
    assert validated_spec(shops, stored).storage == Bucket(type="bucket", url="s3://books")


def test_null_is_accepted_for_every_optional_field(module_rig, shops):
    optional = [field.alias for field in ShopSpec.model_fields.values() if field.default is None]
    stored = create(module_rig, shops, spec={"displayName": "Books", **dict.fromkeys(optional)})["spec"]
    assert validated_spec(shops, stored) == ShopSpec(displayName="Books")


def test_the_servers_defaults_are_the_models(module_rig, shops):
    stored = create(module_rig, shops, spec={"displayName": "Books"})["spec"]
    assert (stored["replicas"], stored["tier"], stored["limits"]) == (1, "free", {"cpu": 1, "burst": 1.5})
    assert validated_spec(shops, stored) == ShopSpec(displayName="Books")


@pytest.mark.parametrize(
    "wrong",
    [
        {"displayName": None},
        {"displayName": "books"},
        {"displayName": "B"},
        {"replicas": 10},
        {"replicas": "two"},
        {"tier": "gold"},
        {"fallback": "gold"},
        {"limits": {"burst": 0}},
        {"limits": {"cpu": True}},
        {"ports": [0]},
        {"ports": [1, 2, 3]},
        {"quotas": {"web": {"burst": 10}}},
        {"storage": {"type": "tape"}},
        {"storage": {"url": "s3://books"}},
        {"opens": "soon"},
    ],
    ids=str,
)
def test_the_server_refuses_what_breaks_a_constraint(module_rig, shops, wrong):
    with pytest.raises(ApiError, match=f"spec.{next(iter(wrong))}") as refusal:
        create(module_rig, shops, spec={"displayName": "Books"} | wrong)
    assert refusal.value.status == 422


def test_status_is_a_free_form_subresource_shown_in_a_ready_column(module_rig, shops):
    name = create(module_rig, shops, spec={"displayName": "Books"})["metadata"]["name"]
    status = {"own": {"field": 1}, "conditions": [{"type": "Ready", "status": "False", "message": "no stock"}]}
    status["observedGeneration"] = 1
    assert module_rig.patch(shops, name, {"status": status}, subresource="status")["status"] == status

    path = module_rig.resource(shops.api_version, "Shop").path(module_rig.namespace, name)
    table = orjson.loads(module_rig.kube.request("GET", path, accept="application/json;as=Table;g=meta.k8s.io;v=v1"))
    row = dict(zip((column["name"] for column in table["columnDefinitions"]), table["rows"][0]["cells"], strict=True))
    assert (row["Ready"], row["Message"]) == ("False", "no stock")


def test_descriptions_come_from_fields_and_docstrings(shops):
    schema = crd_for(shops)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    fields = schema["properties"]["spec"]["properties"]
    described = schema, fields["displayName"], fields["peak"]
    assert [one["description"] for one in described] == ["A web shop.", "Shown to buyers.", "How much it may use."]


def test_plural_scope_and_short_names_are_the_kinds_and_a_spec_of_defaults_may_be_left_out(module_rig):
    kind = Kind(f"{module_rig.group}/v1", "Mouse", spec=Limits, plural="mice", scope="Cluster", short_names=["ms"])
    (installed,) = module_rig.install(crd_for(kind))
    resource = module_rig.resource(kind.api_version, "Mouse")
    assert (resource.plural, resource.namespaced, installed["spec"]["names"]["shortNames"]) == ("mice", False, ["ms"])
    assert create(module_rig, kind)["spec"] == {"cpu": 1, "burst": 1.5}


@pytest.mark.parametrize(
    "model",
    [
        RootModel[dict[str, int]],
        create_model("Empty"),
        create_model("DefaultBreaksItsBound", size=(int, Field(0, ge=1))),
        create_model("DefaultOfAnotherType", names=(list[str], "all")),
        create_model("MixedLiteral", level=(Literal[1, "max"], 1)),
        create_model("BareContainers", a=(list, []), b=(dict, {}), c=(tuple[int, ...], ()), d=(None, None)),
        create_model("DefaultWithNull", limit=(create_model("Inner", a=(int | None, None), b=(int, 1)), {"a": None})),
        create_model("NullEnumInDefault", plan=(Plan, Plan())),
        create_model("UnionDefault", storage=(Disk | Bucket, Disk(type="disk"))),
        create_model("Unbounded", most=(float, float("inf"))),
        create_model("OwnMetadata", metadata=(dict[str, str], {}), kind=(int, 1)),
    ],
    ids=lambda model: model.__name__,
)
def test_the_server_accepts_the_crds_of_odd_models(module_rig, model):
    (crd,) = load_manifests(as_yaml([crd_for(Kind(f"{module_rig.group}/v1", "Odd", spec=model))]))
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    accepted = orjson.loads(module_rig.kube.request("POST", path, query={"dryRun": "All"}, body=crd))
    assert accepted["spec"]["versions"] == crd["spec"]["versions"]


def test_text_that_kubernetes_would_read_as_a_boolean_or_a_number_is_quoted():
    assert as_yaml([["y", "N", "1e3", "0o7", "web"]]) == "- 'y'\n- 'N'\n- '1e3'\n- '0o7'\n- web\n"


class Menu(BaseModel):
    entries: list["Menu"] = []


@pytest.mark.parametrize(
    ("kinds", "cause"),
    [
        ([Kind("example.com/v1", "A", spec=Menu)], r"spec.entries\[\] makes Menu contain itself"),
        ([Kind("example.com/v1", "A", spec=create_model("Hook", call=(Callable, ...)))], "Hook has no JSON schema"),
        ([Kind("shops/v1", "A", spec=Limits)], "its group needs a dot"),
        ([Kind("example.com/v1", "A", spec=Limits, fields="spec.burst=1")], "spec.burst in fields= is not a string"),
        ([Kind("example.com/v1", "A", spec=Limits, fields="status.a=1")], "status.a in fields= is not a string"),
        ([Kind("example.com/v1", "A", spec=Limits, fields=dict.fromkeys("abcdefghi", 1))], "Kubernetes allows 8"),
        ([Kind(f"example.com/{version}", "A", spec=Limits) for version in ("v1", "v2")], "can have only one CRD"),
    ],
)
def test_what_a_crd_cannot_express_is_refused_by_name(no_declarations, kinds, cause):
    with pytest.raises(ConfigurationError, match=cause):
        crds_for([Controller(f"c{index}", kind) for index, kind in enumerate(kinds)])


def test_the_fields_that_any_controller_selects_by_are_selectable(no_declarations, rig):
    model = create_model("Spec", tier=(Tier, Tier.FREE), replicas=(int, 1), open=(bool | None, None))
    typed = Kind(f"{rig.group}/v1", "Stall", spec=model, fields="spec.tier=paid,metadata.name!=x")
    untyped = Kind(typed.api_version, "Stall", fields={"spec.replicas": 1, "spec.open": True})
    (crd,) = rig.install(*crds_for([Controller("a", typed), Controller("b", untyped)]))
    assert len(crd["spec"]["versions"][0]["selectableFields"]) == 3
    for name, spec in {"paid": {"tier": "paid"}, "open": {"open": True}}.items():
        rig.create({"apiVersion": typed.api_version, "kind": "Stall", "metadata": {"name": name}, "spec": spec})
    for kind, name in ((typed, "paid"), (untyped, "open")):
        page = rig.kube.list_page(
            rig.resource(kind.api_version, "Stall"), rig.namespace, "", fields=str(kind.fields), limit=0
        )
        assert page.items == [rig.get(kind, name)] == [obj for obj in rig.list(kind) if kind.fields.matches(obj)]


def test_only_custom_kinds_with_a_model_get_a_crd_and_each_gets_one(no_declarations):
    typed, untyped = Kind("example.com/v1", "Policy", spec=Limits), Kind("example.com/v1", "Other")
    built_in = Kind("apps/v1", "Deployment", spec=Limits)
    controllers = [Controller("a", typed, uses=[built_in]), Controller("b", untyped, owns=[typed])]
    assert [crd["metadata"]["name"] for crd in crds_for(controllers)] == ["policies.example.com"]


def test_an_invalid_spec_is_terminal_naming_each_field_but_not_its_value(shops):
    with pytest.raises(Terminal) as refusal:
        validated_spec(shops, {"ports": [80, -1], "home": "hunter2"})
    assert [problem.partition(":")[0] for problem in str(refusal.value).split("; ")] == [
        "spec.displayName",
        "spec.ports[1]",
        "spec.home",
    ]
    assert "hunter2" not in str(refusal.value)
