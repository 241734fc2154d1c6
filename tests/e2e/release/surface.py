"""Prints, as JSON, the names, signatures, flags and settings of the checkout in the current directory."""

import inspect
import json
import os
import sys
from argparse import ArgumentParser
from contextlib import suppress
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from unittest import mock

import django
from django.core.management import BaseCommand, get_commands, load_command_class
from django.template import engines
from django.template.loader import get_template
from django.urls import get_resolver

PACKAGES = ("operator_app", "operator_app.testing", "operator_app.project", "operator_app.sandbox")
# The manual, config/, the chart, the scaffold, Django or Celery names each of these.
PATHS = [
    "config.celery:app",
    "config.settings",
    "config.urls:urlpatterns",
    "config.wsgi:application",
    "operator_app.admin:register",
    "operator_app.cli.main:main",
    "operator_app.conf:split_list",
    "operator_app.conf:unquoted",
    "operator_app.consumer:EagerConsumer",
    "operator_app.logs:JsonFormatter",
    "operator_app.logs:TextFormatter",
    "operator_app.logs:logging_config",
    "operator_app.middleware:DatabaseOutage",
    "operator_app.middleware:LoginThrottle",
    "operator_app.migrations.0001_initial",
    "operator_app.project.celery:app",
    "operator_app.project.urls:urlpatterns",
    "operator_app.project.wsgi:application",
    "operator_app.tasks",
    "operator_app.testing.plugin",
    "operator_app.urls:urlpatterns",
]
# Users are handed instances of these, and never make one.
NOT_CONSTRUCTED = ("Cluster", "Context")
# Exported, but the manual does not describe them.
NAME_ONLY = ("MySqlServer", "PostgresServer", "Process", "RedisServer")
OPERATOR_VARIABLES = {
    "KUBECONFIG": "/one:/two",
    "REDIS_URL": "rediss://redis:6380/2",
    "OPERATOR_SENTINEL_MASTER": "main",
    "OPERATOR_PREFIX": "shop",
    "OPERATOR_MODULES": "shop.operators, more",
    "OPERATOR_NAMESPACES": "one two",
    "OPERATOR_API_QPS": "2.5",
    "OPERATOR_REVISION": "v2",
    "OPERATOR_QUEUE": "reconciles",
    "OPERATOR_PAGE_SIZE": "7",
    "OPERATOR_PROBE_ADDRESS": "8081",
    "OPERATOR_LOG_FORMAT": "json",
}
PROJECT_ENVIRONMENTS = {
    "defaults": {},
    "production": {"OPERATOR_PRODUCTION": "true"},
    "all set": {
        "DATABASE_URL": "postgres://user:word@db:5433/shop",
        "ALLOWED_HOSTS": "shop.example.com",
        "OPERATOR_HTTPS": "true",
        "LOG_LEVEL": "DEBUG",
    },
}


def signature(function):
    """The ways to pass each argument, with its default, and the arguments that a call must have."""
    takes, needs = [], []
    for position, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) or name == "self":
            continue
        if parameter.kind != parameter.KEYWORD_ONLY:
            takes.append(f"{name} at {position}")
        if parameter.kind != parameter.POSITIONAL_ONLY:
            takes.append(name)
        if parameter.default is parameter.empty:
            needs.append(name)
        elif " at 0x" not in repr(parameter.default):
            takes.append(f"{name}={parameter.default!r}")
    return {"takes": takes, "needs": needs}


def describe(thing):
    if inspect.isfunction(thing):
        return signature(thing)
    if not inspect.isclass(thing) or thing.__name__ in NAME_ONLY:
        return {}
    described = {} if thing.__name__ in NOT_CONSTRUCTED else {"()": signature(thing.__init__)}
    if issubclass(thing, BaseException):
        return described | {"bases": [base.__name__ for base in thing.__mro__[1:-1]]}
    ours = [base for base in thing.__mro__ if base.__module__.startswith("operator_app")]
    return described | {name: describe(getattr(thing, name)) for base in ours for name in public(vars(base))}


def public(names):
    return sorted(name for name in names if not name.startswith("_"))


def exports():
    packages = {name: resolve_name(name) for name in PACKAGES}
    return {
        name: {export: describe(getattr(package, export)) for export in package.__all__}
        for name, package in packages.items()
    }


def attributes():
    import operator_app as api

    kind = api.Kind("apps/v1", "Deployment")
    instances = [
        kind,
        api.OnDemand(kind),
        api.LeakyBucket(),
        api.Controller("described", kind),
        api.Polling("polling", dict, 1),
        api.PollingEach("each", lambda key: None, 1),
        api.Inbound("inbound"),
        api.Waiting("why"),
        api.ApiError(),
        api.NotFound(),
        api.Conflict(),
    ]
    return {type(one).__name__: public(vars(one)) for one in instances}


def import_paths():
    # A module whose name starts with a digit is beyond `resolve_name`.
    found = {path: resolve_name(path) if ":" in path else import_module(path) for path in PATHS}
    return {path: signature(thing) if inspect.isfunction(thing) else {} for path, thing in found.items()}


def registered_names():
    from config.celery import app
    from operator_app.logs import logging_config

    library = engines["django"].engine.template_libraries["operator_console"]
    return {
        "tasks": [name for name in app.tasks if name.startswith("operator_app")],
        "loggers": [name for name in logging_config()["loggers"] if name.startswith("operator_app")],
        "template tags": [name for name in library.tags if name.startswith("operator")],
        "templates": [get_template("operator_app/admin/index.html").template.name],
    }


def flags(parser, inherited=()):
    takes, needs = [], []
    positionals = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        for name in action.option_strings or [f"argument {positionals.index(action)}"]:
            if name not in inherited:
                takes.append(f"{name}, nargs {action.nargs}, default {action.default!r}")
                takes += [f"{name} {choice}" for choice in action.choices or ()]
                needs += [name] if action.required and action.nargs not in ("*", "...") else []
    return {"takes": takes, "needs": needs}


def commands():
    from operator_app.cli.main import main

    inherited = BaseCommand().create_parser("manage.py", "any")._option_string_actions
    found = {
        f"manage.py {name}": flags(load_command_class(app, name).create_parser("manage.py", name), inherited)
        for name, app in get_commands().items()
        if app == "operator_app"
    }
    # `main` builds its parser and uses it at once, so it is stopped there.
    with (
        mock.patch.object(ArgumentParser, "parse_args", autospec=True, side_effect=SystemExit) as parse,
        suppress(SystemExit),
    ):
        main([])
    subcommands = next(action.choices for action in parse.call_args.args[0]._actions if action.choices)
    return found | {f"operator-app {name}": flags(parser, inherited) for name, parser in subcommands.items()}


def settings():
    from operator_app.conf import read_settings

    keys = {name.removeprefix("OPERATOR_"): value for name, value in OPERATOR_VARIABLES.items()}
    cases = {"defaults": ({}, {}), "from variables": ({}, OPERATOR_VARIABLES), "from OPERATOR": (keys, {})}
    return {
        case: {name: repr(value) for name, value in asdict(read_settings(*given)).items()}
        for case, given in cases.items()
    }


def project_settings():
    from operator_app.project import base_settings

    found = {}
    for case, variables in PROJECT_ENVIRONMENTS.items():
        with mock.patch.dict(os.environ, {"SECRET_KEY": "a key for tests " * 4, **variables}, clear=True):
            made = base_settings(Path("state"))
        database = made["DATABASES"]["default"]
        found[case] = {
            **{name: made.get(name) for name in ("SECRET_KEY", "SECURE_SSL_REDIRECT", "SESSION_COOKIE_SECURE")},
            "ALLOWED_HOSTS": repr(made["ALLOWED_HOSTS"]),
            "database": f"{database['ENGINE']} {database.get('HOST', '')} {Path(database['NAME']).name}",
            "log level": made["LOGGING"]["root"]["level"],
        }
    return found


def url_names():
    found = {}
    for namespace in ("operator_app", "admin"):
        prefix, resolver = get_resolver().namespace_dict[namespace]
        for name in resolver.reverse_dict:
            if isinstance(name, str) and (namespace != "admin" or name.startswith("operator_app_")):
                routes = [route for entry in resolver.reverse_dict.getlist(name) for route, _arguments in entry[0]]
                found[f"{namespace}:{name}"] = [f"/{prefix}{route}" for route in routes]
    return dict(sorted(found.items()))


def permissions():
    from django.contrib.auth.models import Group, Permission

    ours = Permission.objects.filter(content_type__app_label="operator_app")
    # Also what a group lacks, since gaining it would let the members do more than they were granted.
    return {group.name: {one.codename: one in group.permissions.all() for one in ours} for group in Group.objects.all()}


SECTIONS = (
    exports,
    attributes,
    import_paths,
    registered_names,
    commands,
    settings,
    project_settings,
    url_names,
    permissions,
)

if __name__ == "__main__":
    sys.path[0] = os.getcwd()
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    django.setup()
    print(json.dumps({section.__name__: section() for section in SECTIONS}))
