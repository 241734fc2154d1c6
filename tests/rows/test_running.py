"""What a row's run gets, what wakes it, and where its status goes."""

import pytest

from tests.rows.shops import new_name
from tests.support.driver import mark_of
from tests.support.journal import ConfigMap
from tests.support.rig import until


@pytest.mark.parametrize(("model", "fields"), [("Counter", {}), ("Kiosk", {}), ("Stall", {"id": "by-the-gate"})])
def test_a_row_is_followed_from_its_creation_to_its_deletion(shops, model, fields):
    name = str(shops.do(f"row = {model}.objects.create(text='one', **fields); row.pk", fields=fields))
    shops.has_child(name, "one")
    assert "ownerReferences" not in shops.rig.get(ConfigMap, name)["metadata"]

    shops.do("row.refresh_from_db(); row.text = 'two'; row.save()")
    shops.has_child(name, "two")
    shops.rig.patch(ConfigMap, name, {"data": {"text": "drifted"}})
    shops.has_child(name, "two")

    shops.do("row.delete()")
    shops.has_child(name, None)
    [cleanup] = shops.cleanups(name)
    assert (cleanup["pk"], cleanup["status"]["text"]) == (name, "two")
    assert {run["type"] for run in shops.rig.notes(name)} == {model}
    until(lambda: not shops.rig.record(f"{model.lower()}s", name, cleanup["namespace"] or ""), "its record to go")


def test_a_row_has_its_record_before_its_first_run(shops):
    code = "from operator_app.models import RowRecord; note(ctx, 'saw', keys=[*RowRecord.objects.values_list('key')])"
    [slug] = shops.ready(code=code)
    assert [slug] in shops.rig.notes(slug, "saw")[0]["keys"]


def test_what_is_rolled_back_reaches_nothing(shops):
    (kept, pk), never = *shops.ready(text="one").items(), new_name()
    code = """
        with transaction.atomic():
            Store.objects.create(slug=never)
            Store.objects.get(pk=pk).delete()
            transaction.set_rollback(True)
    """
    shops.do(code, never=never, pk=pk)
    shops.ready()  # It is sent after them.
    shops.settle()
    assert (shops.rig.notes(never), len(shops.rig.notes(kept)), shops.cleanups(kept)) == ([], 1, [])
    assert shops.child(kept) == "one"


def test_a_change_in_a_transaction_is_sent_at_its_commit(shops):
    [(slug, pk)] = shops.ready(text="one").items()
    shops.do("block = transaction.atomic(); block.__enter__()")
    shops.save(pk, text="two")
    shops.settle()
    assert shops.child(slug) == "one"
    shops.do("block.__exit__(None, None, None)")
    shops.has_child(slug, "two")


def test_saving_through_a_proxy_model_counts(shops):
    shops.do("Outlet.objects.create(slug=slug, text='proxy')", slug=(slug := new_name()))
    shops.has_child(slug, "proxy")


def test_the_periodic_scan_finds_what_sends_no_signal(shops):
    pks = shops.do("[row.pk for row in Counter.objects.bulk_create([Counter(text='bulk'), Counter(text='bulk')])]")
    name = str(pks[0])
    shops.has_child(name, "bulk")
    shops.do("Counter.objects.update(text='updated')")
    shops.has_child(name, "updated")
    shops.sql(f"DELETE FROM shop_counter WHERE id = {name}")
    shops.has_child(name, None)
    assert shops.child(str(pks[1])) == "updated"
    shops.do("Counter.objects.all().delete()")
    shops.has_child(str(pks[1]), None)


def test_a_scan_reads_more_rows_than_fit_in_a_page(shops):
    rows = "Store(slug=f'page-{number}', place='unwatched') for number in range(1100)"
    shops.do(f"Store.objects.bulk_create([*({rows}), Store(slug=slug, text='last')]) and 0", slug=(slug := new_name()))
    shops.settle()
    assert shops.child(slug) == "last"
    assert shops.web.get("controllers/stores/sources/shop.Store/")["objects"] == 1101
    shops.do(
        "Store.objects.filter(place='unwatched').delete(); RowRecord.objects.filter(namespace='unwatched').delete()"
    )


def test_the_status_is_written_alone_and_wakes_nothing(shops):
    slug = new_name()
    pk = shops.add(slug, text="one", code="ctx.condition('Stocked', True, 'Counted')")
    saved_at = shops.do("Store.objects.get(pk=pk).saved_at", pk=pk)
    shops.reaches(slug, "ready")
    status = shops.status(pk)
    assert status["text"] == "one"
    assert {one["type"]: one["status"] for one in status["conditions"]} == {"Ready": "True", "Stocked": "True"}

    shops.settle()
    shops.settle()
    assert len(shops.rig.notes(slug)) == 1
    assert shops.do("Store.objects.get(pk=pk).saved_at", pk=pk) == saved_at


def test_the_status_overwrites_no_edit_made_during_the_run(shops):
    slug = new_name()
    pk = shops.add(slug, text="one", code="wait_for(ctx.name + row.text)")
    until(lambda: shops.rig.notes(slug), "the run")
    shops.do("Store.objects.filter(pk=pk).update(text='two', state={'theirs': 1})", pk=pk)
    shops.rig.open(slug + "one")
    until(lambda: shops.condition(pk), "the first run's status")
    text, status = shops.do("Store.objects.values_list('text', 'state').get(pk=pk)", pk=pk)
    assert (text, status["theirs"], status["text"]) == ("two", 1, "one")

    shops.rig.open(slug + "two")
    until(lambda: shops.status(pk)["text"] == "two", "a run for the edit")
    shops.reaches(slug, "ready")
    assert shops.status(pk)["theirs"] == 1


@pytest.mark.parametrize("how", ["stale.save(update_fields=['state'])", "Store.objects.update(state={})"])
def test_a_status_that_is_overwritten_loses_nothing(shops, how):
    slug, code = new_name(), "import secrets; ctx.status.setdefault('id', secrets.token_hex())"
    pk = shops.do("stale = Store.objects.create(slug=slug, code=script); stale.pk", slug=slug, script=code)
    shops.reaches(slug, "ready")
    status = shops.status(pk)
    for _ in range(2):
        shops.do(how)
        shops.settle()
        assert shops.status(pk) == status


def test_a_failure_shows_in_the_status_and_harms_no_other_row(shops):
    [(slug, pk)] = shops.ready().items()
    shops.save(pk, code="raise Terminal('no <stock> \\0')")
    shops.reaches(slug, "stalled")
    assert (shops.condition(pk)["status"], shops.condition(pk, "Stalled")["message"]) == ("False", "no <stock> ")
    assert shops.web.object("stores", slug)["why"].startswith("Stalled until something changes: no <stock>")
    assert shops.web.get("status/")["health"] == "error"
    shops.ready()

    shops.save(pk, code="")
    shops.reaches(slug, "ready")
    assert (shops.condition(pk)["status"], shops.condition(pk, "Stalled")) == ("True", {})


def test_a_status_that_the_database_refuses_leaves_no_ready_standing(shops):
    if not shops.postgres:
        pytest.skip("SQLite stores any JSON.")
    [(slug, pk)] = shops.ready().items()
    shops.save(pk, code="ctx.status['raw'] = '\\0'")
    assert "The database refused the status" in shops.reaches(slug, "retrying")["message"]
    assert shops.condition(pk)["status"] == "False"


def test_a_transaction_that_locks_one_row_holds_up_no_other(shops):
    if not shops.postgres:
        pytest.skip("SQLite has one lock for all rows.")
    (slug, pk), (other, _) = shops.ready(2).items()
    shops.save(pk, text="two", code=f"wait_for({slug!r})")
    until(lambda: len(shops.rig.notes(slug)) == 2, "the run")
    shops.do("block = transaction.atomic(); block.__enter__(); Store.objects.filter(pk=pk).update(text='three')", pk=pk)
    shops.rig.open(slug)
    shops.has_child(slug, "two")
    shops.rig.delete(ConfigMap, other)
    shops.has_child(other, "")
    shops.do("block.__exit__(None, None, None)")
    shops.settle()
    assert (shops.child(slug), shops.status(pk)["text"]) == ("three", "three")


def test_a_child_that_is_no_longer_applied_is_pruned(shops):
    [(slug, pk)] = shops.ready(code="children.append(ctx.name + '-extra')").items()
    assert mark_of(shops.rig.get(ConfigMap, f"{slug}-extra"))["primary"] == f"{shops.rig.namespace}/{slug}"
    shops.save(pk, code="")
    shops.has_child(f"{slug}-extra", None)
    assert shops.child(slug) == ""


def test_the_switch_stops_the_controller_and_deletions_wait(shops):
    (edited, one), (deleted, other), _ = shops.ready(3).items()
    shops.web.switch("stores", "shop.Store", False)
    shops.save(one, text="two")
    shops.delete(other)
    until(lambda: shops.source().state == "idle", "the source to stop")
    assert (shops.child(edited), shops.child(deleted)) == ("", "")

    shops.web.switch("stores", "shop.Store", True)
    shops.has_child(edited, "two")
    shops.has_child(deleted, None)


def test_rest_shows_the_source_and_none_of_a_rows_values(shops):
    [slug] = shops.ready(text="a private note", code="children.clear()")
    source = shops.web.get("controllers/stores/sources/shop.Store/")
    assert (source["type"], source["role"], source["state"], source["objects"]) == ("rows", "primary", "synced", 1)
    cached = shops.web.get("controllers/stores/sources/shop.Store/cache/entry/", key=f"{shops.rig.namespace}/{slug}")
    assert cached["value"]["metadata"]["name"] == slug
    assert "private" not in str(cached)

    relists = shops.web.metrics()("operator_source_relists_total", controller="stores", source="shop.Store")
    shops.web.call("POST", "controllers/stores/sources/shop.Store/relist/", {})
    until(
        lambda: shops.web.metrics()("operator_source_relists_total", controller="stores", source="shop.Store") > relists
    )
    shops.settle()
    assert len(shops.rig.notes(slug)) == 1
