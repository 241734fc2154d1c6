"""When a row counts as deleted, and when its deletion is held."""

import pytest

from tests.rows.shops import new_name
from tests.support.journal import ConfigMap
from tests.support.rig import until


def all_are_gone(shops, slugs):
    for slug in slugs:
        shops.has_child(slug, None)
        assert len(shops.cleanups(slug)) == 1


def nothing_is_deleted(shops, slugs):
    assert [(shops.child(slug), shops.cleanups(slug)) for slug in slugs] == [("", [])] * len(slugs)


def test_cleanup_comes_first_and_kept_children_stay(shops):
    code = """
ctx.apply(config_map(ctx.name + '-kept', {'text': 'kept'}), keep=True)
ctx.get(ConfigMap, ctx.name + '-made') or ctx.create(config_map(ctx.name + '-made', {'text': 'made'}))
ctx.status['cleanup'] = "if not is_open(ctx.name): ctx.status['tried'] = True; raise Waiting('not yet', 0.1)"
"""
    [(slug, pk)] = shops.ready(code=code).items()
    shops.delete(pk)
    until(lambda: any(run["status"].get("tried") for run in shops.cleanups(slug)), "cleanup to be repeated")
    assert (shops.child(slug), shops.child(f"{slug}-made")) == ("", "made")

    shops.rig.open(slug)
    shops.has_child(slug, None)
    shops.has_child(f"{slug}-made", None)
    shops.do("RowRecord.objects.filter(controller='stores').delete()")
    shops.settle()
    assert (shops.child(f"{slug}-kept"), shops.held()) == ("kept", {})


def test_cleanup_gets_no_default_for_a_field_that_is_gone(shops):
    [(slug, pk)] = shops.ready(code="ctx.status['cleanup'] = 'is_open(ctx.name) or row.text'").items()
    shops.delete(pk)
    assert "DoesNotExist" in shops.reaches(slug, "retrying")["message"]
    shops.rig.open(slug)


def test_leaving_the_queryset_is_not_deletion(shops):
    rows = shops.ready(12)
    shops.do("Store.objects.update(is_open=False)")
    shops.settle()
    (slug, pk), (other, other_pk), *_ = rows.items()
    assert shops.web.get("controllers/stores/objects/")["results"] == []
    shops.settle()
    nothing_is_deleted(shops, rows)
    assert shops.held() == {}

    shops.save(pk, is_open=True, text="back")
    shops.has_child(slug, "back")
    shops.delete(other_pk)
    all_are_gone(shops, [other])


def test_ten_rows_go_and_the_eleventh_is_held(shops):
    *ten, (slug, pk), _ = shops.ready(12).items()
    shops.delete(*(pk for _, pk in ten))
    all_are_gone(shops, dict(ten))
    shops.delete(pk)
    shops.holds({slug: "vanished"})
    nothing_is_deleted(shops, [slug])

    shops.do("RowRecord.objects.filter(state='gone').update(vanished_at=1)")  # Long ago.
    [(later, pk)] = shops.ready().items()
    shops.delete(pk)
    all_are_gone(shops, [later])
    assert shops.held() == {slug: "vanished"}


def test_of_more_than_ten_that_go_together_all_are_held_until_approved(shops):
    rows = shops.ready(11)
    shops.ready()
    shops.delete(*rows.values())
    shops.holds(dict.fromkeys(rows, "vanished"))
    shops.settle()
    nothing_is_deleted(shops, rows)
    assert "more than 10 rows have vanished within 10 minutes" in shops.web.object("stores", min(rows))["why"]
    assert shops.web.get("status/")["health"] == "warning"

    shops.approve()
    all_are_gone(shops, rows)


def test_an_emptied_table_is_held_and_a_restored_one_goes_on(shops):
    rows = shops.ready(3)
    shops.do("saved = [*Store.objects.all()]")
    shops.sql("DELETE FROM shop_store")
    shops.web.act("stores", min(rows), "reconcile")  # A run that misses its row must not get it deleted alone.
    shops.holds(dict.fromkeys(rows, "emptied"))
    nothing_is_deleted(shops, rows)

    shops.do("Store.objects.bulk_create(saved) and None")
    shops.settle()
    for slug in rows:
        shops.reaches(slug, "ready")
    shops.holds({})
    nothing_is_deleted(shops, rows)


def test_the_cleanup_of_a_row_with_no_children_is_held_too(shops):
    rows = shops.ready(2, code="children.clear()")
    shops.sql("DELETE FROM shop_store")
    shops.settle()
    shops.holds(dict.fromkeys(rows, "emptied"))
    assert [shops.cleanups(slug) for slug in rows] == [[], []]
    shops.approve(kind="Store")
    until(lambda: all(map(shops.cleanups, rows)), "the cleanups")


def test_a_row_that_comes_back_during_its_cleanup_keeps_its_children(shops):
    [(slug, pk)] = shops.ready(code="ctx.status['cleanup'] = 'wait_for(ctx.name)'").items()
    uid = shops.rig.get(ConfigMap, slug)["metadata"]["uid"]
    shops.delete(pk)
    until(lambda: shops.cleanups(slug), "its cleanup")
    shops.do("Store.objects.bulk_create([Store(pk=pk, slug=slug, text='back')]) and None", pk=pk, slug=slug)
    shops.rig.open(slug)
    shops.has_child(slug, "back")
    assert shops.rig.get(ConfigMap, slug)["metadata"]["uid"] == uid


def test_a_new_row_with_a_deleted_ones_key_waits_for_its_cleanup(shops):
    [(slug, old)] = shops.ready(text="old", code="ctx.status['cleanup'] = 'wait_for(ctx.name)'").items()
    shops.delete(old)
    new = shops.add(slug, text="new")
    assert "a deleted row had the key" in until(lambda: shops.condition(new), "its condition")["message"]
    assert shops.child(slug) == "old"
    shops.rig.open(slug)
    shops.has_child(slug, "new")


def test_the_cleanup_of_a_row_whose_key_is_in_use_again_is_held(shops):
    [(slug, old)] = shops.ready(text="old").items()
    shops.save(old, is_open=False)
    until(lambda: not shops.rig.record("stores", slug), "it to leave")
    shops.add(slug, text="new")
    shops.has_child(slug, "new")
    shops.delete(old)
    until(lambda: [*shops.held().values()] == ["reused"], "the hold")
    assert (shops.cleanups(slug), shops.child(slug)) == ([], "new")


def test_children_with_no_record_are_held_and_get_no_cleanup(shops):
    (lost, pk), (kept, _) = shops.ready(2).items()
    uid = shops.rig.get(ConfigMap, kept)["metadata"]["uid"]
    shops.sql("DELETE FROM operator_app_rowrecord WHERE controller = 'stores'")
    shops.sql(f"DELETE FROM shop_store WHERE id = {pk}")
    shops.web.call("POST", "controllers/stores/sources/shop.Store/relist/", {})
    until(lambda: shops.settle() or shops.held() == {lost: "unrecorded"}, "the hold")
    assert shops.child(lost) == ""

    shops.approve()
    shops.has_child(lost, None)
    assert (shops.cleanups(lost), shops.rig.get(ConfigMap, kept)["metadata"]["uid"]) == ([], uid)


@pytest.mark.parametrize("stop", ["pause", "writes"])
def test_a_deletion_waits_for_a_pause_or_a_write_hold(shops, stop):
    [(slug, pk)] = shops.ready().items()

    def decide(*, stopped):
        if stop == "pause":
            shops.web.act("stores", slug, "pause" if stopped else "resume")
        else:
            shops.web.call("PATCH", "controllers/stores/sources/ConfigMap/", {"writes": not stopped})

    decide(stopped=True)
    shops.delete(pk)
    shops.settle()
    assert shops.child(slug) == ""
    decide(stopped=False)
    shops.has_child(slug, None)


def test_a_deletion_waits_for_a_child_in_a_namespace_that_is_switched_off(shops):
    far = f"ctx.apply(config_map(ctx.name, {{'text': 'far'}}, namespace={shops.elsewhere!r}))"
    [(slug, pk)] = shops.ready(code=far).items()
    path = f"controllers/stores/namespaces/{shops.elsewhere}/"
    shops.web.call("PATCH", path, {"enabled": False})
    shops.delete(pk)
    until(lambda: "which is switched off" in shops.rig.record("stores", slug).get("message", ""), "it to wait")
    shops.web.call("PATCH", path, {"enabled": None})
    shops.has_child(slug, None, shops.elsewhere)


def test_a_table_that_cannot_be_read_is_not_empty(shops):
    [(slug, pk)] = shops.ready().items()
    shops.sql("ALTER TABLE shop_store RENAME TO away")
    shops.web.act("stores", slug, "reconcile")
    shops.web.call("POST", "controllers/stores/sources/shop.Store/relist/", {})
    until(lambda: shops.source().state == "failing", "the source to fail")
    controller = shops.web.get("controllers/stores/")
    assert (controller["health"], controller["blocked_by"]) == ("error", ["shop.Store"])
    assert "shop_store" in controller["why"]

    shops.sql("ALTER TABLE away RENAME TO shop_store")
    nothing_is_deleted(shops, [slug])
    shops.save(pk, text=(text := new_name()))
    shops.has_child(slug, text)
    assert shops.cleanups(slug) == []
