"""Models at the edge of what a CRD can say: the server takes the CRD, and a run gets what the model would have read."""

import dataclasses
import itertools
import random
import re
import subprocess
from datetime import date
from typing import Annotated, Any

import orjson
import pytest
from kubernetes.client import V1JobTemplateSpec
from pydantic import (
    AliasChoices,
    AliasPath,
    Base64Str,
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    TypeAdapter,
    computed_field,
    create_model,
    field_serializer,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import SchemaError
from typing_extensions import TypedDict

from operator_app import ApiError, Controller, Kind, Terminal
from operator_app.codegen.crds import crd_for, crds_for
from operator_app.codegen.patterns import for_go
from operator_app.codegen.printing import as_yaml
from operator_app.kube.manifests import load_manifests
from operator_app.reconcile.validation import validated_spec
from tests.codegen.test_crds import create
from tests.support.journal import ConfigMap
from tests.support.rig import ROOT

_numbers = itertools.count()


class Served:
    """A model's CRD, applied as the manual says."""

    def __init__(self, rig, model):
        self.rig, self.model, self.notes = rig, model, []
        self.kind = Kind(f"{rig.group}/v1", f"Edge{next(_numbers)}", spec=model)
        crd = crd_for(self.kind, tell=self.notes.append)
        self.spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
        where = [f"--kubeconfig={rig.sandbox.kubeconfig}", f"--cache-dir={rig.directory / 'kubectl'}"]
        command = [rig.sandbox.kubectl, *where, "apply", "-f", "-"]
        applied = subprocess.run(command, input=as_yaml([crd]), capture_output=True, text=True)
        assert applied.returncode == 0, applied.stderr[:2000]

    def store(self, spec):
        return create(self.rig, self.kind, spec=spec)["spec"]

    def reads_as_the_model(self, spec):
        return validated_spec(self.kind, self.store(spec)) == self.model.model_validate_json(orjson.dumps(spec))

    def refuses(self, spec):
        with pytest.raises(ApiError) as refusal:
            self.store(spec)
        return refusal.value.status == 422

    def leaves_to_the_run(self, spec):
        stored = self.store(spec)
        with pytest.raises(Terminal) as refusal:
            validated_spec(self.kind, stored)
        return str(refusal.value)

    def noted(self):
        return {note.split()[1].removeprefix("spec.").rstrip(":") for note in self.notes}


# A pattern, a value that it matches, one that it does not, and whether the CRD can refuse that.
PATTERNS = {
    "long": ("^[a-z]{1,2048}$", "a" * 2048, "a" * 2049, False),
    "nested": ("^(?:[a-z]{1,63}[.]){1,20}$", "a." * 20, "a." * 21, False),
    "verbose": ("(?ix)^ a b $", "AB", "a b", False),
    "verbose_group": ("^(?x: a b )$", "ab", "a b", False),
    "no_unicode": ("(?i-u)^ab$", "AB", "c", False),
    "spaced_count": ("^a{1, 2}$", "aa", "aaa", False),
    "stacked": ("^a{2}{2}$", "aaaa", "aa", False),
    "word_start": (r"\<a", "a", "ba", False),
    "difference": ("^[a-z--b]$", "a", "b", False),
    "inner_class": ("^[a[0-9]]$", "1", "b", False),
    "not_not_digit": (r"^[^\D]$", "٣", "a", False),
    "look_ahead": (re.compile("^(?!x)."), "a", "x", False),
    "no_least": (re.compile("^a{,2}$"), "aa", "aaa", False),
    "compiled_verbose": (re.compile("^a b$", re.VERBOSE), "ab", "a b", False),
    "digits": (r"^\d[\d.]+$", "٣.٣", "a1", True),
    "spaces": (r"^a\s[\s,]\S[^\s]$", "a\u00a0\vbc", "a_,bc", True),
    "thousand": ("^(a{10}){100}$", "a" * 1000, "a" * 990, True),
    "flags": ("(?is)^a.b$", "A\nB", "ab", True),
    "compiled_flags": (re.compile("^a.b$", re.IGNORECASE | re.DOTALL), "A\nB", "ab", True),
    "final_newline": (re.compile("^a$"), "a\n", "ab", True),
    "very_end": (re.compile(r"\Aa\Z"), "a", "a\n", True),
}


def test_a_pattern_never_refuses_what_the_model_accepts_and_what_is_left_out_is_said(module_rig):
    fields = {name: (str, Field(good, pattern=pattern)) for name, (pattern, good, *_) in PATTERNS.items()}
    served = Served(module_rig, create_model("Patterns", **fields))
    assert served.reads_as_the_model({name: good for name, (_, good, *_) in PATTERNS.items()})
    for name, (_, _, bad, is_in_crd) in PATTERNS.items():
        assert served.refuses({name: bad}) if is_in_crd else f"spec.{name}" in served.leaves_to_the_run({name: bad})
    assert served.noted() == {name for name, case in PATTERNS.items() if not case[3]}
    assert served.refuses({"long": "A"}), "only the count is given up"


def test_random_patterns_match_in_go_all_that_they_match_in_pydantic(module_rig):
    chance = random.Random(12)
    syntax = r"a b - ] } . ^ $ | ( ( ) ) (?: (?i) (?s: (?-i) [ [^ [a-c] [\d-] [^\s] * + ? *? {2} {0,40} {30,} "
    syntax += r"\d \D \s \S \. \- \x41 \z \A \_ {02} {0} && : é"
    pieces = [*syntax.split(), " "]
    texts = ["".join(chance.choices("aAb-]}. \n٣1é\u00a0", k=chance.randrange(4))) for _ in range(150)]
    fields, spec = {}, {}
    while len(fields) < 400:
        pattern = "".join(chance.choices(pieces, k=chance.randrange(2, 8)))
        try:
            for_go(pattern)
            matching = TypeAdapter(text := Annotated[str, Field(pattern=pattern)]).validator.isinstance_python
        except (ValueError, SchemaError):
            continue
        name = f"p{len(fields)}"
        fields[name], spec[name] = (list[text], ...), sorted(set(filter(matching, texts)))
    assert Served(module_rig, create_model("Random", **fields)).store(spec) == spec


class Computed(BaseModel):
    size: int = 1

    @computed_field
    def double(self) -> int:
        return 2 * self.size


class Camel(BaseModel, alias_generator=to_camel):
    max_size: int = 1


class ReadAs(BaseModel):
    size: int = Field(1, validation_alias="in")


class WrittenAs(BaseModel):
    size: int = Field(1, serialization_alias="out")


class Altered(BaseModel):
    size: int = 1
    hidden: int = Field(1, exclude=True)
    _tenfold = field_serializer("size")(lambda self, size: 10 * size)


class Defaults(BaseModel):
    computed: Computed = Computed(size=2)
    listed: list[Computed] = [Computed(size=3)]
    camel: Camel = Camel(maxSize=2)
    written_as: WrittenAs = WrittenAs(size=2)
    read_as: ReadAs = ReadAs(**{"in": 2})
    altered: Altered = Altered(size=2, hidden=2)
    secret: SecretStr = SecretStr("changeme")
    encoded: Base64Str = "plain text"
    day: date = "2020-01-01T00:00:00"
    huge: int = 2**70
    port: int | str = 1.0
    bounded: int = Field(1, gt=0, le=2**63 - 1)


def test_a_default_is_in_the_crd_only_in_a_form_that_the_model_reads_back(module_rig):
    served = Served(module_rig, Defaults)
    assert served.reads_as_the_model({})
    assert served.store({}) == {
        "computed": {"size": 2},
        "listed": [{"size": 3}],
        "camel": {"maxSize": 2},
        "written_as": {"size": 2},
        "bounded": 1,
    }
    assert served.noted() == {"read_as", "altered", "secret", "encoded", "day", "huge", "port", "bounded"}
    assert served.reads_as_the_model({"bounded": 2**63 - 1}) and served.refuses({"bounded": 0})


class ByName(BaseModel, alias_generator=to_camel, populate_by_name=True):
    display_name: str = Field(min_length=2)
    max_size: int = 1
    inner_part: Camel | None = None


class OnlyByName(BaseModel, validate_by_alias=False, validate_by_name=True):
    size: int = Field(1, alias="ignored")


class Renamed(BaseModel):
    size: int = 1

    @model_validator(mode="before")
    @classmethod
    def take_old_name(cls, raw):
        return {"size": raw["old"], **raw} if "old" in raw else raw


class Initialized(BaseModel):
    size: int

    def __init__(self, old=None, **fields):
        super().__init__(**{"size": old, **fields})


@dataclasses.dataclass
class Data:
    size: Annotated[int, Field(validation_alias=AliasChoices("size", "old"))] = 1


class Typed(TypedDict):
    __pydantic_config__ = ConfigDict(alias_generator=to_camel, populate_by_name=True)
    max_size: int


class Names(BaseModel):
    replicas: int = Field(1, validation_alias=AliasChoices("replicas", "count", AliasPath("scale", "to")))
    first: str = Field("none", validation_alias=AliasPath("hosts", 0))
    deep: int = Field(0, validation_alias=AliasPath("camel", "deep"))
    camel: Camel | None = None
    by_name: ByName | None = None
    only_by_name: OnlyByName | None = None
    renamed: list[Renamed] = []
    initialized: Initialized | None = None
    data: Data | None = None
    typed: Typed | None = None
    either: ByName | Computed | None = None
    internal: SkipJsonSchema[int] = 0


@pytest.fixture(scope="module")
def names(module_rig):
    return Served(module_rig, Names)


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"count": 3},
        {"scale": {"to": 3}},
        {"hosts": ["a", "b"]},
        {"camel": {"deep": 3, "maxSize": 2}},
        {"by_name": {"displayName": "ab", "maxSize": 3}},
        {"by_name": {"display_name": "ab", "max_size": 3, "inner_part": {"maxSize": 2}}},
        {"only_by_name": {"size": 3}},
        {"renamed": [{"old": 3}]},
        {"initialized": {"old": 3}},
        {"data": {"old": 3}},
        {"typed": {"max_size": 3}},
        {"either": {"display_name": "ab", "max_size": 3}},
    ],
    ids=str,
)
def test_every_name_that_the_model_reads_reaches_it_and_no_default_hides_it(names, spec):
    assert names.reads_as_the_model(spec)


def test_a_second_name_is_checked_too_and_one_of_a_required_fields_names_is_needed(names):
    assert names.refuses({"count": "many"})
    assert names.refuses({"by_name": {"display_name": "a"}})
    assert names.refuses({"by_name": {"maxSize": 3}})
    assert {"replicas", "renamed[]", "internal"} <= names.noted()


def test_a_job_template_keeps_every_field_and_loses_only_deep_descriptions(module_rig):
    served = Served(module_rig, create_model("Cron", job=(V1JobTemplateSpec, Field(description="What to run."))))

    def job(**container):
        return {"job": {"spec": {"template": {"spec": {"containers": [{"name": "a", **container}]}}}}}

    probe = {"exec": {"command": ["true"]}, "httpGet": {"port": "web"}}
    spec = job(imagePullPolicy="Always", working_dir="/", livenessProbe=probe, resources={"limits": {"cpu": "1"}})
    assert served.store(spec) == spec and served.reads_as_the_model(spec)
    assert served.refuses(job(livenessProbe={"httpGet": {"port": 80, "path": 1}}))
    assert served.spec["properties"]["job"]["description"] == "What to run."
    assert len(served.notes) == 1 and "descriptions" in served.notes[0]


def test_a_model_too_large_even_without_descriptions_is_checked_by_the_server_only_near_its_top(module_rig):
    model, deep = create_model("Leaf", size=(int, 1)), {"size": "big"}
    for level in range(12):
        model, deep = create_model(f"Level{level}", **dict.fromkeys("abcd", (model | None, None))), {"a": deep}
    words = Annotated[str, Field(json_schema_extra={"enum": [f"word-{number}" for number in range(30_000)]})]
    model = create_model("Vast", __doc__="<&>" * 20_000, tree=(model, ...), word=(words | None, None), rest=(Any, None))
    served = Served(module_rig, model)
    assert served.refuses({"tree": {"a": 1}})
    assert ".a.size: " in served.leaves_to_the_run({"tree": deep})
    assert [note for note in served.notes if "below level" in note] and "word" in served.noted()


def test_only_a_kind_whose_status_is_written_starts_as_not_yet_observed(no_declarations):
    written, silent, child = (Kind("example.com/v1", name, spec=Camel) for name in "ABC")
    crds = crds_for([Controller("a", written, owns=[child]), Controller("b", silent, status=False)])
    statuses = [crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"] for crd in crds]
    assert [status.get("default") for status in statuses] == [{"observedGeneration": -1}, None, None]


STORES = """
from pydantic import BaseModel, Field

class Spec(BaseModel):
    name: str = Field("a", pattern="(?x) a")

stores = Controller("stores", Kind(GROUP + "/v1", "store", spec=Spec), owns=[ConfigMap])

@stores.reconcile
def reconcile(store, ctx):
    ctx.apply(config_map(ctx.name))
"""


def test_a_kind_in_lower_case_gets_its_crd_and_role_and_is_not_ready_before_its_first_run(rig):
    rig.define(STORES)
    printed = rig.manage("crds")
    assert printed.stderr.startswith("store spec.name: only the model checks its pattern, because Go lacks")
    rig.install(*load_manifests(printed.stdout))
    assert "- stores/status" in rig.manage("rbac", "--name", "system:Stores").stdout
    kind = Kind(f"{rig.group}/v1", "store")
    new = create(rig, kind)
    assert new["status"] == {"observedGeneration": -1}
    rig.start()
    assert rig.becomes_ready(name := new["metadata"]["name"], kind)["status"]["observedGeneration"] == 1
    assert len(rig.reaches("stores", name, "ready")["history"]) == 1
    assert rig.get(ConfigMap, name)["metadata"]["ownerReferences"][0]["kind"] == "store"


def test_the_crds_of_the_examples_start_as_not_yet_observed():
    files = [*ROOT.glob("examples/*/crd.yaml")]
    assert files
    for file in files:
        (crd,) = load_manifests(file)
        status = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"]
        assert status["default"] == {"observedGeneration": -1}, file


def test_a_built_in_kind_in_lower_case_is_still_a_mistake(rig):
    rig.define('Controller("maps", Kind("v1", "configmap")).reconcile(lambda obj, ctx: None)')
    assert "'configmap' is not a kind" in rig.manage("check").stderr
