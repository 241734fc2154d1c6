"""An API server that pushes back slows the operator down, and fails nothing (G7)."""

from operator_app.store import views
from tests.support.fairness import limited_token
from tests.support.faults import MIRROR, in_parallel, is_full_list, is_synced, of, requests, serves
from tests.support.rig import until
from tests.support.web import Web


def test_no_run_fails_under_real_priority_and_fairness_limits(rig):
    del rig.env["OPERATOR_API_QPS"]
    rig.sandbox.write_kubeconfig(rig.directory / "kubeconfig", token=limited_token(rig), server=rig.proxy.url)
    names = [f"w{index}" for index in range(40)]
    in_parallel(lambda name: rig.widget(name, latch="together"), names)
    rig.define(MIRROR)
    web = Web(rig)  # First, since 40 runs that poll their latch beside it can starve each other of their leases.
    rig.start(concurrency=len(names))
    until(lambda: len(rig.notes()) == len(names))
    # The requests wait in the proxy, so that they reach the server all at once.
    with rig.proxy.hold(lambda request: request.method != "GET") as held:
        rig.open("together")
        until(lambda: held.hits == len(names))
    until(lambda: any(request.status == 429 for request in rig.writes()), "a refusal")
    # It shows the latest cause, and on a busy machine slow answers follow the refusals.
    assert until(lambda: web.get("status/")["api_budget"]["pushed_back"]) in ("refused", "slow")
    assert web.metrics()("operator_api_budget") > 0
    for name in names:
        rig.becomes_ready(name)
    until(lambda: views.counts(rig.store).get("runs", "widgets", "success") >= len(names))
    assert views.counts(rig.store).get("runs", "widgets", "error") == 0


def test_a_list_goes_on_at_the_page_that_was_refused(rig):
    for index in range(5):
        rig.widget(f"w{index}")
    rig.env["OPERATOR_PAGE_SIZE"] = "2"
    with rig.proxy.refuse(lambda request: "continue" in request.query and of("widgets")(request), 429, 1, times=2):
        rig.start(MIRROR)
        until(lambda: is_synced(rig))
    pages = requests(rig, 0, of("widgets"), is_full_list)
    assert [("continue" in page.query, page.status) for page in pages] == [
        (False, 200),
        (True, 429),
        (True, 429),
        (True, 200),
        (True, 200),
    ]


def test_the_console_shows_a_cap_and_that_runs_wait_for_it(rig):
    rig.env["OPERATOR_API_QPS"] = "2"
    rig.start(MIRROR)
    web = Web(rig)
    serves(rig)
    until(lambda: not web.get("status/")["api_budget"]["waiting"])
    for index in range(40):
        rig.widget(f"w{index}")
    budget = until(lambda: (shown := web.get("status/")["api_budget"])["waiting"] and shown)
    assert (budget["per_second"], budget["cap"], budget["pushed_back"]) == (2, 2, None)
    assert budget["why"] == "2 requests a second; OPERATOR_API_QPS allows 2. Runs are waiting for it."
    assert web.metrics()("operator_api_budget_waiting") == 1
    with web.browser() as browser:
        web.log_in(browser, "viewer")
        assert budget["why"] in browser.get(f"{web.url}/admin/operator_app/overview/", timeout=60).text
