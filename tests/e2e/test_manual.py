"""The manual's code runs, and its reference is complete."""

import inspect
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import operator_app
from operator_app import Context, testing
from operator_app.core import names
from operator_app.core.marks import Mark
from operator_app.reconcile.status import FRAMEWORK_REASONS
from operator_app.testing import Cluster
from tests.support.driver import Primary, start
from tests.support.journal import Secret
from tests.support.rig import ROOT, clean_environment


def page(name):
    return (ROOT / name).read_text()


def blocks(name, *languages):
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```$", page(name), re.DOTALL | re.MULTILINE)


def save_tutorial(directory):
    for block in blocks("docs/tutorial.md", "python", "yaml"):
        (directory / block.partition("\n")[0].removeprefix("# ")).write_text(block)


def shell(command, directory, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{variables.pop('PATH', '')}{os.pathsep}{os.environ['PATH']}"
    environment = {name: value for name, value in clean_environment().items() if not name.startswith("PYTEST_")}
    environment |= {"PATH": path, **variables}
    done = subprocess.run(command, shell=True, cwd=directory, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.fixture
def tutorial(request, tmp_path):
    save_tutorial(tmp_path)
    request.node.add_marker(pytest.mark.operator(tmp_path / "banners.py", rbac="--read-only"))
    return tmp_path


@pytest.fixture
def readme_operator(request, tmp_path):
    code = next(block for block in blocks("README.md", "python") if "Controller(" in block)
    (tmp_path / "greetings.py").write_text(code)
    request.node.add_marker(pytest.mark.operator(tmp_path / "greetings.py"))


def test_the_tutorials_tests_pass_in_an_empty_folder(tmp_path):
    save_tutorial(tmp_path)
    assert " 2 passed" in shell("pytest", tmp_path)


def test_the_tutorial_prints_a_crd_and_a_role(tmp_path):
    save_tutorial(tmp_path)
    shell(f"set -e\n{blocks('docs/tutorial.md', 'sh')[-1]}", tmp_path)
    definition, role = (yaml.safe_load((tmp_path / name).read_text()) for name in ("crd.yaml", "role.yaml"))
    assert definition["metadata"]["name"] == "banners.example.com"
    assert ["banners/status"] in [rule["resources"] for rule in role["rules"]]


def test_the_tutorials_kubectl_session_goes_as_shown(tutorial, cluster, operator_sandbox):
    (session,) = blocks("docs/tutorial.md", "console")
    kubectl = operator_sandbox.kubectl_directory()
    variables = {"PATH": str(kubectl), "KUBECONFIG": str(cluster.kubeconfig), "HOME": str(tutorial)}
    for step in session.split("$ ")[1:]:
        command, _, shown = step.partition("\n")
        output = shell(f"{command} --namespace {shlex.quote(cluster.namespace)}", tutorial, **variables)
        cluster.settle()
        if shown:
            assert re.sub(r"\d+s\b", "1s", output).split() == shown.split()


def test_the_readmes_operator_runs(readme_operator, cluster):
    metadata, spec = {"name": "hello"}, {"who": "world"}
    cluster.apply({"apiVersion": "example.com/v1", "kind": "Greeting", "metadata": metadata, "spec": spec})
    cluster.settle()
    assert cluster.get("ConfigMap", "hello")["data"] == {"text": "Hello, world!"}


def test_a_stray_return_does_not_destroy_the_password_of_the_manuals_recipe(rig):
    recipe = next(block for block in blocks("docs/reconcilers.md", "python") if "token_urlsafe" in block)
    start(rig, 'import secrets\nfrom base64 import b64decode\nscripted("plain", Widget, globals(), owns=[Secret])')
    primary = Primary(rig)
    primary.run(recipe)
    secret = primary.child(kind=Secret)
    for code in ("return", recipe):
        primary.run(code)
        assert primary.child(kind=Secret) == secret


def public(cls):
    return {name for name in [*vars(cls), *inspect.get_annotations(cls)] if not name.startswith("_")}


def assert_documented(text, name, thing):
    """It is there, and if it is shown as a call, with its parameters in order."""
    assert re.search(rf"`(\w+\.)*{re.escape(name)}[`(]", text), f"{name} is missing."
    if (call := re.search(rf"`{re.escape(name)}\((.*?)\)`", text)) and name not in ("ctx.get", "ctx.list"):
        parts = (part.lstrip("*") for part in re.sub(r"\(.*?\)", "", call[1]).split(", "))
        shown = [part.partition("=")[0] for part in parts if part]
        assert shown == [one for one in inspect.signature(thing).parameters if one != "self"], name


def test_the_reference_has_every_public_name():
    text = page("docs/api.md")
    for name in operator_app.__all__:
        assert_documented(text, name, getattr(operator_app, name))
    for name in public(Context):
        assert_documented(text, f"ctx.{name}", getattr(Context, name, None))


def test_the_reference_has_every_name_that_is_written_into_clusters():
    constants = {key: value for key, value in vars(names).items() if key.isupper() and key != "DOMAIN"}
    constants["ROW_UID"] = constants.pop("ROW_UID_PREFIX")
    written = [value + "<controller>" * key.endswith("_PREFIX") for key, value in constants.items()]
    assert not [
        name for name in (*written, *Mark._fields, *FRAMEWORK_REASONS) if f"`{name}`" not in page("docs/api.md")
    ]


def test_the_testing_page_has_the_whole_fixture():
    text = page("docs/testing.md")
    for name in testing.__all__:
        assert_documented(text, name, None)
    for name in public(Cluster):
        assert_documented(text, f"cluster.{name}", getattr(Cluster, name))


@pytest.mark.parametrize(
    "name", ["reconcilers", "types", "webhooks", "rows", "external-sources", "testing", "migrating", "releasing"]
)
def test_snippets_parse_and_use_only_what_ctx_has(name):
    for block in blocks(f"docs/{name}.md", "python"):
        compile(block, name, "exec")
    assert set(re.findall(r"\bctx\.(\w+)", page(f"docs/{name}.md"))) <= public(Context)


def test_every_guarantee_names_tests_that_exist():
    guarantees = page("docs/guarantees.md").split("\n## ")[1:]
    assert guarantees
    for guarantee in guarantees:
        files = re.findall(r"`(.*?)`", guarantee.partition("\nTests: ")[2])
        assert files, guarantee.partition("\n")[0]
        assert not [file for file in files if not (ROOT / "tests" / file).is_file()]


def test_every_link_of_the_manual_leads_somewhere():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    for source in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", source.read_text()):
            target = source.parent / file if file else source
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{source.name}: {file}#{anchor}"
