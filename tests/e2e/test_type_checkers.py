"""mypy and pyright, with no plugin, on an operator that uses the installed wheel."""

import re

import pytest

from tests.support.shipping import BIN, call

OPERATOR = """
from typing import Annotated

from kubernetes.client import V1ConfigMap, V1ObjectMeta
from pydantic import BaseModel

from operator_app import Context, Controller, Immutable, Kind, Manifest, Rule


@Rule("self.who != ''", "nobody")
class Spec(BaseModel):
    who: Annotated[str, Immutable]


class Status(BaseModel):
    count: int = 0


greetings = Controller("greetings", Kind("example.com/v1", "Greeting", spec=Spec, status=Status))


@greetings.reconcile
async def typed(obj: Manifest, ctx: Context[Spec, Status]) -> None:
    ctx.status.count = len(ctx.spec.who)
    ctx.status = Status(count=ctx.now().year)
    ctx.require_ready(ctx.apply(V1ConfigMap(metadata=V1ObjectMeta(name=ctx.name)), recreate="orphan"))
    print(ctx.spec.whoo)  # wrong
    ctx.status.cuont = 1  # wrong
    ctx.status.count = "one"  # wrong
    ctx.status["count"] = 1  # wrong
    ctx.apply(obj, recreate="orfan")  # wrong
    ctx.delete(obj, propagation="foreground")  # wrong
    untyped(obj, ctx)  # wrong


@greetings.cleanup
def only_the_spec(obj: Manifest, ctx: Context[Spec]) -> None:
    ctx.status["anything"] = ctx.spec.who
    print(ctx.spec.whoo)  # wrong
    untyped(obj, ctx)


def untyped(obj: Manifest, ctx: Context) -> None:
    ctx.status["anything"] = ctx.spec["who"], ctx.spec.whoo
"""


@pytest.mark.parametrize("checker", ["mypy --strict --python-executable", "pyright --pythonpath"])
def test_it_finds_each_wrong_field_and_nothing_else(installed, tmp_path, checker):
    (tmp_path / "greetings.py").write_text(OPERATOR)
    program, *options = checker.split()
    said = call(BIN / program, *options, installed / "python", "greetings.py", cwd=tmp_path, check=False).stdout
    found = {int(line) for line in re.findall(r"greetings\.py:(\d+):.* error", said)}
    assert found == {number for number, line in enumerate(OPERATOR.split("\n"), 1) if "# wrong" in line}, said
