"""`check_round_trip`."""

import pytest
from pydantic import BaseModel, Field, create_model

from operator_app import Kind, Version
from operator_app.testing import check_round_trip


class Port(BaseModel):
    number: int = Field(ge=1, le=65535)
    name: str | None = None


class Main(BaseModel):
    ports: list[Port] = []
    seconds: int = Field(ge=0)


class Renamed(BaseModel):
    ports: list[Port] = []
    wait: int = Field(ge=0)


def renaming(old, new, change=lambda value: value):
    def convert(obj):
        if old in obj.get("spec", {}):
            obj["spec"][new] = change(obj["spec"].pop(old))
        return obj

    return convert


UP, DOWN = renaming("wait", "seconds"), renaming("seconds", "wait")


def kind(model=Renamed, up=UP, down=DOWN):
    return Kind("example.com/v1", "Server", spec=Main, versions=[Version("v2", model, up, down)])


def test_conversions_that_lose_nothing_pass():
    assert check_round_trip(kind()) is None


def assuming_a_whole_object(obj):
    obj["spec"]["wait"] = obj["spec"].pop("seconds")
    return obj


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (
            {"model": create_model("More", __base__=Renamed, colour=(str | None, None))},
            "v2 to v1 and back loses spec.colour",
        ),
        (
            {"model": create_model("Less", __base__=Renamed, ports=(list[create_model("P", number=int)], []))},
            r"v1 to v2 and back loses spec.ports.\d.name",
        ),
        ({"down": renaming("seconds", "wait", lambda seconds: seconds // 60 * 60)}, "changes spec.seconds"),
        ({"down": renaming("seconds", "wait", lambda seconds: -1)}, "gives an invalid v2: spec.wait"),
        ({"down": lambda obj: None}, "must return the object"),
        ({"down": assuming_a_whole_object}, "sends such incomplete objects too"),
        (
            {"model": create_model("Odd", __base__=Renamed, code=(str | None, Field(None, pattern=r"^\d{9}$")))},
            r"No valid spec.code of Odd can be made up; give it Field\(examples",
        ),
    ],
)
def test_it_names_what_goes_wrong(changes, words):
    with pytest.raises(AssertionError, match=words):
        check_round_trip(kind(**changes))
