"""How quickly the admin and REST answer, at the size that the arena has."""

import statistics
import time
from contextlib import suppress

import requests

from benchmarks.contenders import Ours
from operator_app.sandbox import free_port

PAGES = {
    "overview": "admin/operator_app/overview/",
    "objects": "admin/operator_app/object/?state=ready",
    "search": "admin/operator_app/object/?search=matches-nothing",
    "rest": "api/v1/controllers/jobs/objects/",
}
LOG_IN = """
from django.contrib.auth.models import User
from django.test import Client

client = Client()
client.force_login(User.objects.get_or_create(username="bench", is_staff=True, is_superuser=True)[0])
print(client.cookies["sessionid"].value)
"""


def page_times(ours: Ours) -> dict[str, float]:
    """Milliseconds for each page: the median of seven requests."""
    login = ours.arena.spawn("login", ["manage.py", "shell", "-v0", "-c", LOG_IN], ours.env)
    login.wait(60)
    browser = requests.Session()
    browser.trust_env = False
    browser.cookies["sessionid"] = login.output().split()[-1]
    address = f"127.0.0.1:{free_port()}"
    web = ours.arena.spawn("web", ["-m", "gunicorn", "config.wsgi", "-b", address, "--no-control-socket"], ours.env)

    def load(path: str) -> float:
        started = time.monotonic()
        status = browser.get(f"http://{address}/{path}", allow_redirects=False).status_code
        if status != 200:
            raise RuntimeError(f"{path} answered {status}.")
        return (time.monotonic() - started) * 1000

    def is_up() -> bool:
        with suppress(requests.ConnectionError):
            return bool(load("healthz"))
        return False

    web.wait_until(is_up, "gunicorn")
    times = {name: statistics.median(load(path) for _ in range(7)) for name, path in PAGES.items()}
    web.stop(60)
    return times
