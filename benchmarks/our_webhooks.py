from pydantic import BaseModel

from benchmarks import work
from operator_app import Admission, Deny, Kind, Manifest, Version


class Spec(BaseModel):
    text: str


def same(obj: Manifest) -> Manifest:
    return obj


Note = Kind("notes.example.com/v1", "Note", spec=Spec, versions=[Version("v2", Spec, same, same)])
guard = Admission("jobs", Kind(work.API_VERSION, work.KIND, selector="guard=ours"), uses=[Note])


@guard.validate
def check(job: Manifest, request: object) -> None:
    pass


@Admission("strict", Kind("v1", "ConfigMap")).validate
def refuse(config_map: Manifest, request: object) -> None:
    raise Deny("no")
