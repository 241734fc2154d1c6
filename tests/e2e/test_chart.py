"""The chart, installed in a real API server as docs/deploying.md says, with each container run as a local process."""

import json
import re
import secrets
import shutil
import socket
import sys
from string import Template

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from operator_app import Kind
from operator_app.sandbox import PostgresServer, Sandbox, find
from tests.e2e.kubelet import Kubelet, Pod, image
from tests.support.rig import ROOT, crd, until
from tests.support.shipping import browser, call, files, needs, refusal, static_files_load, status

CHART = ROOT / "deploy" / "chart"
MODULE = "examples.webpage.operators"
EVERYTHING = (
    "--set=autoscaling.enabled=true,monitoring.enabled=true,monitoring.dashboard=true",
    "--set=web.hosts={ops.example.com}",
)
SERVERS = ("informer", "worker", "web")
THROUGH_THE_PROXY = {"Host": "ops.example.com", "X-Forwarded-Proto": "https"}


def rendered(*options):
    text = call(find("helm"), "template", "pages", CHART, "--namespace=ops", *options).stdout
    return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(text) if one}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    directory = tmp_path_factory.mktemp("chart")
    with (
        Sandbox(garbage_collector=False) as sandbox,
        PostgresServer(directory) as postgres,
        Kubelet(sandbox, directory, "ops") as kubelet,
    ):
        kubelet.kubectl("create", "namespace", "ops")
        kubelet.kubectl("apply", "--filename=examples/webpage/crd.yaml")
        for name in ("ServiceMonitor", "PrometheusRule"):
            kubelet.kubectl("apply", "--filename=-", stdin=json.dumps(crd(Kind("monitoring.coreos.com/v1", name))))
        given = {"SECRET_KEY": secrets.token_hex(32), "DATABASE_URL": postgres.url, "REDIS_URL": sandbox.redis_url}
        kubelet.kubectl("create", "secret", "generic", "pages", *(f"--from-literal={k}={v}" for k, v in given.items()))
        env = kubelet.env | given | {"OPERATOR_MODULES": MODULE}
        (directory / "rbac.yaml").write_text(
            call(sys.executable, "manage.py", "rbac", "--format=values", env=env).stdout
        )

        options = (f"--values={directory / 'rbac.yaml'}", f"--set=operator.modules={{{MODULE}}}")
        kubelet.install("pages", CHART, *options, *EVERYTHING)
        for name in SERVERS:
            kubelet.start(kubelet.get("deployment", f"pages-{name}"))
        yield kubelet


@pytest.fixture(scope="module")
def web(release):
    pod = release.pods["web"]
    pod.wait_until(lambda: pod.passes("readinessProbe"), "readiness")
    return pod


@pytest.fixture(scope="module")
def metrics(release, web):
    """Scraped as the ServiceMonitor says, with a token made as the manual says."""
    script = re.search(r"manage\.py shell -v0 -c '(.*?)'", (ROOT / "docs" / "deploying.md").read_text(), re.DOTALL)[1]
    token = inside(web, "shell", "-v0", "-c", script).strip()
    (endpoint,) = release.get("servicemonitor", "pages-web")["spec"]["endpoints"]
    headers = {"Authorization": f"Bearer {token}"}

    def scrape():
        text = browser().get(web.url + endpoint["path"], headers=headers, allow_redirects=False).text
        return 'operator_controller_ready{controller="webpages"} 1' in text and text

    return until(scrape, "an open gate in the metrics")


@pytest.fixture(scope="module")
def dashboard(release):
    config_map = release.get("configmap", "pages-dashboard")
    assert config_map["metadata"]["labels"]["grafana_dashboard"] == "1"
    return json.loads(config_map["data"]["ops.pages.json"])


def queries(dashboard):
    """Each query with its variables filled in, as the dashboard opens, and the labels that its legend shows."""
    words, found = {"__rate_interval": "5m"}, []
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            words[variable["name"]] = variable.get("allValue", variable["current"]["value"])
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            found.append((selector, [label]))
    for target in (target for panel in dashboard["panels"] for target in panel.get("targets", ())):
        found.append((target["expr"], re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", ""))))
    return [(Template(query).substitute(words), labels) for query, labels in found]


def inside(pod, *arguments):
    return call("python", "manage.py", *arguments, env=pod.env, cwd=pod.cwd).stdout


def may(release, account, *request):
    answer = release.kubectl("auth", "can-i", f"--as=system:serviceaccount:ops:pages-{account}", *request, check=False)
    return {"yes": True, "no": False}[answer.split()[0]]


@pytest.mark.parametrize("name", SERVERS)
def test_the_probes_pass(release, name):
    release.pods[name].wait_for_probes()


def test_the_probes_pass_in_a_pod_with_an_ipv6_address(release):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("This host has no IPv6 loopback.")
    pods = [release.start(release.get("deployment", f"pages-{one}"), name=f"{one}-ipv6", ip="::1") for one in SERVERS]
    for pod in pods:
        pod.wait_for_probes()
        pod.stop(60)


def test_a_web_pods_ipv6_address_is_an_allowed_host(release):
    spec = release.get("deployment", "pages-web")["spec"]["template"]["spec"]
    never_started = Pod(release, spec, "elsewhere", ip="2001:db8::7")
    script = (
        "from django.test import Client; print(Client().get('/healthz', HTTP_HOST='[2001:db8::7]:8000').status_code)"
    )
    assert inside(never_started, "shell", "-v0", "-c", script) == "200\n"


def test_the_web_pods_answer_where_a_forwarded_port_arrives(web):
    assert status(f"http://127.0.0.1:{web.port}/healthz") == 200


def test_an_example_converges_under_the_charts_role(release):
    release.kubectl("apply", "--filename=examples/webpage/sample.yaml")
    release.kubectl("wait", "--for=condition=Ready", "--timeout=90s", "webpage/hello")
    assert release.get("ingress", "hello")
    assert "forbidden" not in release.pods["worker"].output() + release.pods["informer"].output()


def test_the_web_pods_have_no_rights_and_the_others_no_more_than_declared(release):
    assert release.get("deployment", "pages-web")["spec"]["template"]["spec"]["automountServiceAccountToken"] is False
    assert not may(release, "web", "list", "webpages")
    assert may(release, "operator", "list", "webpages", "--all-namespaces")
    assert not may(release, "operator", "get", "secrets")


def test_production_passes_djangos_deployment_checks_and_has_no_account(web):
    assert "no issues" in inside(web, "check", "--deploy", "--fail-level=WARNING")
    assert inside(web, "shell", "-v0", "-c", "print(User.objects.exclude(username='prometheus').count())") == "0\n"


def test_production_does_not_start_without_a_secret_key(web):
    command = [word.replace(f":{web.port}", ":0") for word in web.argv]
    assert "SECRET_KEY is not set" in refusal(*command, env=web.env | {"SECRET_KEY": ""}, cwd=web.cwd)


def test_the_admin_is_served_with_its_static_files_over_https_only(web):
    assert status(f"{web.url}/admin/login/", Host="ops.example.com") == 301
    assert status(f"{web.url}/admin/login/", **THROUGH_THE_PROXY | {"Host": "other.example.com"}) == 400
    session = browser()
    session.headers.update(THROUGH_THE_PROXY)
    assert static_files_load(session, web.url, session.get(f"{web.url}/admin/login/").text)


def test_the_alerts_and_the_autoscaler_use_metrics_that_exist(release, metrics):
    (group,) = release.get("prometheusrule", "pages-web")["spec"]["groups"]
    used = {name for rule in group["rules"] for name in re.findall(r"(\w+)\{", rule["expr"])}
    (scaling,) = release.get("hpa", "pages-worker")["spec"]["metrics"]
    assert len(used) >= len(group["rules"]) - 1
    # A metric that this operator has no sample of, such as a polled source's lag, is still declared.
    served = set(re.findall(r"^(?:# TYPE )?(\w+)", metrics, re.MULTILINE))
    assert {*used, scaling["external"]["metric"]["name"]} <= served


def test_the_dashboard_uses_metrics_that_exist(dashboard, metrics):
    used = [re.search(r"(\w+)(\{|$)", query)[1] for query, _ in queries(dashboard)]
    assert len(used) > len(dashboard["panels"])
    assert set(used) <= set(re.findall(r"^(?:# TYPE )?(\w+)", metrics, re.MULTILINE))


@needs("promtool")
def test_each_query_of_the_dashboard_finds_data_and_a_second_web_pod_changes_none(dashboard, metrics, tmp_path):
    def series(namespace, pod):
        for sample in (one for family in text_string_to_metric_families(metrics) for one in family.samples):
            labels = sample.labels | {"namespace": namespace, "service": "pages-web", "pod": pod}
            text = ", ".join(f"{name}={json.dumps(value)}" for name, value in labels.items())
            # Every value grows, so that no rate is zero.
            yield {"series": f"{sample.name}{{{text}}}", "values": f"{sample.value:f}+1x5"}

    checks = []
    for query, labels in queries(dashboard):
        shown = query
        for label in labels:
            shown = f'label_replace({shown}, "has_{label}", "yes", "{label}", ".+")'
        has = ", ".join(f"has_{label}" for label in labels)
        expected = "{" + ", ".join(f'has_{label}="yes"' for label in labels) + "}"
        checks.append((f"group by ({has}) ({shown})", [{"labels": expected, "value": 1}]))
        if "(" in query:
            with_one_pod = query.replace('namespace="ops"', 'namespace="single"')
            checks.append((f"abs(({query}) - ({with_one_pod})) > 1e-9", []))
    case = {
        "interval": "1m",
        "input_series": [*series("ops", "a"), *series("ops", "b"), *series("single", "a")],
        "promql_expr_test": [{"expr": expr, "eval_time": "5m", "exp_samples": samples} for expr, samples in checks],
    }
    (tmp_path / "cases.json").write_text(json.dumps({"tests": [case]}))
    call("promtool", "test", "rules", tmp_path / "cases.json")


def test_two_releases_have_dashboards_that_one_grafana_can_hold(dashboard):
    (text,) = rendered(*EVERYTHING, "--namespace=other")["ConfigMap", "pages-dashboard"]["data"].values()
    assert all(json.loads(text)[field] != dashboard[field] for field in ("uid", "title"))


def test_the_service_the_monitor_and_the_budgets_select_what_they_should(release):
    service = release.get("service", "pages-web")
    monitor = release.get("servicemonitor", "pages-web")["spec"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
    labels = {
        name: release.get("deployment", f"pages-{name}")["spec"]["template"]["metadata"]["labels"] for name in SERVERS
    }
    assert [name for name in SERVERS if service["spec"]["selector"].items() <= labels[name].items()] == ["web"]
    for name in SERVERS:
        assert release.get("pdb", f"pages-{name}")["spec"]["selector"]["matchLabels"] == labels[name]


def test_the_pods_meet_the_restricted_security_standard(release):
    release.kubectl("label", "namespace", "ops", "pod-security.kubernetes.io/enforce=restricted")
    for name in SERVERS:
        spec = release.get("deployment", f"pages-{name}")["spec"]["template"]["spec"]
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
        release.kubectl("create", "--dry-run=server", "--filename=-", stdin=json.dumps(pod))


def test_the_containers_stop_cleanly_and_wrote_nothing_to_their_image(release, tmp_path):
    for name in SERVERS:
        release.pods[name].stop(60)
        assert release.pods[name].returncode == 0
    image(tmp_path / "app")
    assert files(release.root) == files(tmp_path / "app")


def test_an_upgrade_that_names_namespaces_confines_the_operator(release):
    confined = ("--reuse-values", "--no-hooks", "--set=operator.namespaces={default}")
    call(find("helm"), "upgrade", "pages", CHART, "--namespace=ops", *confined, env=release.env)
    until(lambda: not may(release, "operator", "list", "webpages"), "the right to go")
    assert may(release, "operator", "list", "webpages", "--namespace=default")


def test_the_role_for_selected_namespaces_is_bound_nowhere():
    rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}]
    made = rendered(f"--set-json=rbac.namespaceRules={json.dumps(rules)}")
    assert made["ClusterRole", "ops:pages:namespace"]["rules"] == rules
    assert not [name for kind, name in made if kind.endswith("Binding")]


@pytest.mark.parametrize("options", [(), EVERYTHING])
def test_helm_lint_passes(options):
    call(find("helm"), "lint", "--strict", CHART, *options)


def test_the_revision_follows_the_image_and_the_settings_but_not_the_size():
    def revision(*options):
        pods = [
            one["spec"]["template"]["spec"] for (kind, _), one in rendered(*options).items() if kind == "Deployment"
        ]
        (value,) = {e["value"] for pod in pods for e in pod["containers"][0]["env"] if e["name"] == "OPERATOR_REVISION"}
        return value

    first = revision()
    assert revision("--set=worker.replicas=9") == first
    assert len({first, revision("--set=image.tag=next"), revision("--set=env[0].name=A,env[0].value=b")}) == 3


def test_no_pod_names_a_user_or_group_unless_the_values_do():
    def identities(*options):
        pods = [
            one["spec"]["template"]["spec"] for one in rendered(*options).values() if "template" in one.get("spec", ())
        ]
        return [re.findall(r'"(runAsUser|runAsGroup|fsGroup)": (\d+)', json.dumps(pod)) for pod in pods]

    assert identities() == [[]] * 4
    assert identities("--set=podSecurityContext.runAsUser=1234") == [[("runAsUser", "1234")]] * 4


def test_the_migrations_account_is_gone_after_the_install(release):
    accounts = release.kubectl("get", "serviceaccounts", "--output=name").split()
    assert accounts == ["serviceaccount/pages-operator", "serviceaccount/pages-web"]


def test_the_migration_has_every_pods_annotations_under_its_own():
    objects = rendered("--set=podAnnotations.vault=on,podAnnotations.mesh=on,migrate.podAnnotations.mesh=off")
    job, web = objects["Job", "pages-migrate"], objects["Deployment", "pages-web"]
    assert job["spec"]["template"]["metadata"]["annotations"] == {"vault": "on", "mesh": "off"}
    assert web["spec"]["template"]["metadata"]["annotations"] == {"vault": "on", "mesh": "on"}


def test_each_account_has_its_own_annotations():
    values = {"operator": "", "web": "web.", "migrate": "migrate."}
    objects = rendered(*(f"--set={path}serviceAccountAnnotations.role={name}" for name, path in values.items()))
    for name in values:
        assert objects["ServiceAccount", f"pages-{name}"]["metadata"]["annotations"]["role"] == name


def test_the_migration_can_use_an_existing_account():
    objects = rendered("--set=migrate.serviceAccountName=dba")
    assert objects["Job", "pages-migrate"]["spec"]["template"]["spec"]["serviceAccountName"] == "dba"
    assert {name for kind, name in objects if kind == "ServiceAccount"} == {"pages-operator", "pages-web"}


def test_values_that_an_earlier_release_did_not_have_may_be_missing():
    """As they are under `helm upgrade --reuse-values`."""
    added = ["web.serviceAccountAnnotations", "monitoring.dashboard"]
    added += [f"migrate.{name}" for name in ("podAnnotations", "serviceAccountName", "serviceAccountAnnotations")]
    assert rendered(*(f"--set={name}=null" for name in added)) == rendered()


@pytest.mark.parametrize(
    ("value", "named"), [("operator.namespace=a", "namespace"), ("migrate.podAnnotations.mesh=false", "mesh")]
)
def test_a_wrong_value_is_refused(value, named):
    assert named in refusal(find("helm"), "template", CHART, f"--set={value}")


@needs("promtool")
def test_prometheus_accepts_the_alerts_and_fires_them(tmp_path):
    rules = rendered(*EVERYTHING)["PrometheusRule", "pages-web"]["spec"]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
    call("promtool", "test", "rules", shutil.copy(ROOT / "tests" / "e2e" / "alert_cases.yaml", tmp_path))
