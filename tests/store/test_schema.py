"""The declarations of keys and fields are complete and in use, and a script's error leads to its source."""

import re
from contextlib import closing
from dataclasses import fields

import pytest

from operator_app.store import generated, schema, scripts
from operator_app.store.entries import pack
from operator_app.store.errors import StoreError
from operator_app.store.records import Record
from operator_app.store.sources import ScopeState, SourceState
from tests.store.staging import CONTROLLER, Stage, stored
from tests.support.journal import ConfigMap
from tests.support.rig import ROOT

pytestmark = pytest.mark.usefixtures("long_leases")

LUA = {path.relative_to(scripts.LUA).as_posix(): path.read_text() for path in scripts.LUA.rglob("*.lua")}
CODE = {name: re.sub(r"--.*", "", text) for name, text in LUA.items()}
LIBRARIES = sorted(name.removeprefix("lib/").removesuffix(".lua") for name in LUA if name.startswith("lib/"))


def in_lua(pattern):
    return {found for text in CODE.values() for found in re.findall(pattern, text)}


def line_of(file, text):
    (number,) = (number for number, line in enumerate(LUA[file].splitlines(), 1) if text in line)
    return number


@pytest.fixture
def stage(redis_url):
    with closing(Stage(redis_url, ["one"])) as made:
        yield made


def test_every_declared_key_is_used_and_no_script_builds_a_name_itself():
    python = "".join(path.read_text() for path in scripts.LUA.parent.glob("*.py"))
    used = in_lua(r"\bkeys\.(\w+)\(") | {name.lower() for name in re.findall(r"schema\.([A-Z_]+)\(", python)}
    assert used == set(schema.KEYS)
    builders = {name for name, text in CODE.items() if re.search(r"\.(root|prefix|state_prefix) \.\.", text)}
    assert builders == {"lib/database.lua", "lib/formats.lua"}, "Only these work out where a format or an epoch is."


def test_the_scripts_use_exactly_the_declared_fields_of_a_record():
    assert in_lua(r"\brecord\.(\w+)") == {field.name for field in fields(Record)}


def test_the_scripts_write_only_declared_fields_of_a_source_and_of_meta():
    assert in_lua(r"sources\.set\(db, [\w.]+, '(\w+)'") <= {field.name for field in fields(SourceState)}
    assert in_lua(r"set_scoped\(db, id, [\w']+, '(\w+)'") == {field.name for field in fields(ScopeState)}
    calls = in_lua(r"'H(?:SET|SETNX|INCRBY)', keys\.meta\(db\), (.*)")
    assert {name for call in calls for name in re.findall(r"'(\w+)'", call)} == set(schema.META_FIELDS)


def test_the_manual_has_the_key_table():
    assert schema.table() in (ROOT / "docs/architecture.md").read_text()


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_library_returns_a_table_and_calls_nothing_when_it_is_included(stage, library):
    without_redis = "local redis, KEYS, ARGV; local function require() return {} end"
    included = f"(function()\n{LUA[f'lib/{library}.lua']}end)()"
    assert stage.store.redis.eval(f"{without_redis} return type({included})", 0) == b"table"


@pytest.mark.parametrize("name", sorted(name.removesuffix(".lua") for name in LUA if "/" not in name))
def test_a_linked_script_has_every_function_that_it_uses_and_no_other(name):
    text = re.sub(r"--.*", "", scripts.script(name).text)
    defined, used = set(), set()
    for library, code in re.findall(r"(?:do local M = (\w+)|\A)((?:(?!do local M = )[\s\S])*)", text):
        defined |= {f"{library}.{function}" for function in re.findall(r"^function M\.(\w+)", code, re.MULTILINE)}
        used |= set(re.findall(r"(?<!function )\b(\w+\.\w+)\(", code.replace("M.", f"{library}.")))
    assert {call for call in used if call.partition(".")[0] in (*LIBRARIES, *generated.LIBRARIES)} == defined


def test_a_command_that_fails_in_a_library_is_named_by_file_and_line(stage):
    stage.store.redis.set(schema.BODIES(stage.store.current_space(), ConfigMap.name), "not a hash")
    line = line_of("lib/objects.lua", "'HSET', keys.bodies")
    with pytest.raises(StoreError, match=rf"WRONGTYPE.* on lib/objects\.lua:{line}\.$"):
        stage.writer.ingest([(pack(stored(ConfigMap, "a", 2, "uid")), False)], "2")


@pytest.mark.parametrize(
    ("name", "arguments", "text"),
    [
        ("inspect", {"controller": CONTROLLER}, "ipairs(args.keys)"),
        ("request", {"reconcile": 1}, "args.reconcile.controller"),
    ],
    ids=["with a shebang", "without"],
)
def test_a_lua_error_in_a_script_is_named_by_file_and_line(stage, name, arguments, text):
    with pytest.raises(StoreError, match=rf"error: {name}\.lua:{line_of(f'{name}.lua', text)}: ") as raised:
        stage.store.run(name, arguments)
    assert "user_script" not in str(raised.value)
