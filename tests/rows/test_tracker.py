"""Changes that fall between two steps of a scan, which no test of a running operator can time."""

import pytest

from examples.stores.models import Store
from examples.stores.operators import stores
from operator_app.models import RowRecord
from operator_app.rows.records import SavedRecords
from operator_app.rows.table import PAGE, RowTable
from operator_app.rows.tracker import Tracker

pytestmark = pytest.mark.django_db


def tracking(count):
    Store.objects.bulk_create(Store(pk=pk, slug=f"s{pk}") for pk in range(1, count + 1))
    tracker = Tracker(RowTable(stores), SavedRecords("stores", "stores.Store"))
    [*tracker.scan()]
    assert len(tracker.take_changes().stored) == count
    return tracker


def deleted():
    return dict(RowRecord.objects.filter(state="deleted").values_list("row_pk", "hold"))


def test_a_table_that_is_emptied_during_a_scan_is_held():
    scan = tracking(PAGE + 2).scan()
    next(scan)
    Store.objects.all().delete()
    list(scan)
    assert deleted() == dict.fromkeys([str(PAGE + 1), str(PAGE + 2)], "emptied")


def test_a_row_that_comes_back_during_a_scan_is_not_deleted():
    scan = tracking(3).scan()
    Store.objects.filter(pk=1).delete()
    next(scan), next(scan)
    Store.objects.create(pk=1, slug="s1")
    list(scan)
    assert deleted() == {}


def test_the_only_row_is_deleted_with_no_hold():
    tracker = tracking(1)
    Store.objects.all().delete()
    [*tracker.scan()]
    assert deleted() == {"1": ""}


def test_a_row_that_goes_missing_with_no_signal_is_left_to_a_scan():
    tracker = tracking(3)
    Store.objects.all().delete()
    assert tracker.follow(["1"], ["2"]) is True
    assert deleted() == {}


def test_a_scan_that_finds_nothing_changes_nothing_and_reads_no_record(django_assert_num_queries):
    tracker = tracking(PAGE + 1)
    with django_assert_num_queries(5):  # The pks and the rows of two pages, and the empty third.
        [*tracker.scan()]
        assert tracker.take_changes() == ([], [])


def test_the_records_of_another_model_say_nothing_about_this_table():
    tracking(3)
    RowRecord.objects.update(model="stores.Earlier")
    Store.objects.filter(pk=1).delete()
    [*Tracker(RowTable(stores), SavedRecords("stores", "stores.Store")).scan()]
    assert sorted(RowRecord.objects.values_list("row_pk", "state")) == [("2", "present"), ("3", "present")]
