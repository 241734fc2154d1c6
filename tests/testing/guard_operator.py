"""An operator that is only an admission."""

from operator_app import Admission, Deny, Kind

guard = Admission(
    "locks", Kind("v1", "ConfigMap", selector="locked"), operations=["DELETE"], uses=[Kind("v1", "Secret")]
)


def reason():
    return "it is locked"


@guard.validate
def keep(config_map, request):
    if not request.get(Kind("v1", "Secret"), "key"):
        raise Deny(reason())
