"""What the supervisor prints once the operator works."""

import os
import shlex
from typing import Any

from operator_app.cli.stack import database_url
from operator_app.sandbox import Sandbox


def banner(report: dict[str, Any], port: int, sandbox: Sandbox | None, waits: list[str]) -> str:
    where = "a sandbox" if sandbox else f"the cluster at {report['cluster']}"
    lines = ["", f"Running {', '.join(report['controllers']) or 'no controller'} on {where}.", *waits]
    if report["serves_webhooks"]:
        lines.append(f"Serving the webhooks {', '.join(report['webhooks'])}.")
    elif report["webhooks"]:
        # A webhook that the API server cannot reach would refuse every request for its kind.
        lines.append("The webhooks are not served. Set OPERATOR_WEBHOOK_URL to where the API server reaches this host.")
    lines.append("")
    if report["admin"]:
        lines.append(f"  Admin:       http://127.0.0.1:{port}{report['admin']}")
    if login := report["login"]:
        lines += [f"  Username:    {login['username']}", f"  Password:    {login['password']}"]
        if "token" in login:
            lines.append(f"  REST token:  {login['token']}")
    else:
        lines.append("  Log in with your own account; `manage.py createsuperuser` makes one.")
    if sandbox is not None:
        lines += _sandbox_lines(sandbox, report["samples"])
    return "\n".join([*lines, "", "Press Ctrl-C to stop.", ""])


def _sandbox_lines(sandbox: Sandbox, samples: list[str]) -> list[str]:
    variables = sandbox.environment() | {"DATABASE_URL": database_url(sandbox)}
    lines = [
        "",
        "To point kubectl and manage.py at the sandbox, paste this into another terminal:",
        "",
        f'  export PATH={shlex.quote(str(sandbox.kubectl_directory()))}:"$PATH"',
        *(f"  export {name}={shlex.quote(value)}" for name, value in variables.items()),
    ]
    if samples:
        lines += ["", "Then try:", "", *(f"  kubectl apply -f {shlex.quote(_shortest(path))}" for path in samples)]
    return [
        *lines,
        "",
        "The sandbox has no kubelet: no pod runs. It marks workloads ready, and Jobs complete, by itself.",
    ]


def _shortest(path: str) -> str:
    return min(path, os.path.relpath(path), key=len)
