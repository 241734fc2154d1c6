import pytest

from tests.admin.browser import Tab, chromium, find_chromium
from tests.admin.console import Console
from tests.support.rig import Rig


@pytest.fixture(scope="package")
def console(sandbox, empty_database, tmp_path_factory):
    with Rig(sandbox, empty_database, tmp_path_factory.mktemp("console")) as rig:
        yield Console(rig)


# Playwright keeps an event loop running, under which Django refuses queries; so it must not outlive a module.
@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip("Chromium is not on PATH.")
    with chromium() as running:
        yield running


@pytest.fixture
def new_tab(browser, console):
    """Each tab must end with no script error, no console error and no request to another origin."""
    tabs = []

    def make(user="operator", **options):
        tabs.append(Tab(browser, console.web, user and console.session(user).cookies, **options))
        return tabs[-1]

    yield make
    for tab in tabs:
        tab.context.close()
    assert [complaint for tab in tabs for complaint in tab.complaints] == []


@pytest.fixture
def tab(new_tab):
    return new_tab()
