"""Declaring `Rows`."""

import pytest
from django.contrib.auth.models import Group, User
from django.db import models

from examples.stores.models import Store
from operator_app import Controller, Kind, Rows
from operator_app.checks import check_rows
from operator_app.core.errors import ConfigurationError

pytestmark = pytest.mark.usefixtures("no_declarations")


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: Rows("stores.Store"), "takes a Django model class"),
        (lambda: Rows(models.Model), "takes a Django model class"),
        (lambda: Rows(Store()), "takes a Django model class"),
        (lambda: Rows(Store, key="slugg"), "key is 'slugg'; use one of id, slug, name"),
        (lambda: Rows(Store, key=lambda store: store.slug), "use one of id, slug"),
        (lambda: Rows(User, key="groups"), "key is 'groups'"),
        (lambda: Rows(Store, key="state"), "name a field with one plain value"),
        (lambda: Rows(Store, status="name"), "status must name a JSONField"),
        (lambda: Rows(Store, status=True), "status is True"),
        (lambda: Rows(Store, namespace="My Shops"), "'My Shops' cannot name a namespace"),
        (lambda: Rows(Store, namespace=lambda: "shops"), r"namespace must take \(row\)"),
        (lambda: Rows(Store, queryset=Group.objects.all()), "has the rows of auth.Group"),
        (lambda: Rows(Store, queryset=Store.objects.all()[:5]), "use no slice"),
        (lambda: Rows(Store, queryset=Store.objects.values("slug")), r"values\(\)"),
        (lambda: Rows(Store, queryset=[]), "must be a QuerySet"),
        (lambda: Rows(Store, every=0), "every must be a positive number"),
        (lambda: Controller("c", Store), r"or Rows\(Model\)"),
        (lambda: Controller("c", Rows(Store), status=True), r"Rows\(..., status=\)"),
        (lambda: Controller("c", Rows(Store), release_finalizers=["a/b"]), "a row has no finalizers"),
        (lambda: Controller("c", Kind("v1", "Pod"), uses=[Rows(Store)]), "can only be a controller's kind"),
        (lambda: [Controller(name, Rows(Store, status="state")) for name in "ab"], "another controller writes"),
    ],
)
def test_a_wrong_declaration_names_its_cause(declare, message):
    with pytest.raises(ConfigurationError, match=message):
        declare()


@pytest.mark.parametrize("queryset", [None, Store.objects, Store.objects.all(), Store.objects.all])
def test_a_queryset_may_be_a_manager_or_a_function_and_is_not_evaluated(queryset):
    assert Rows(Store, queryset=queryset).queryset().model is Store  # pytest-django refuses any query here.


def test_a_controller_that_is_declared_late_gets_a_warning(monkeypatch):
    assert check_rows() == []
    monkeypatch.setattr("operator_app.checks.declared", {"late": Controller("late", Rows(Store))})
    [warning] = check_rows()
    assert "'late' is not declared when Django starts" in warning.msg
