"""Keys that change, clash, or cannot be names."""

import pytest

from tests.rows.shops import new_name
from tests.support.journal import ConfigMap
from tests.support.rig import until


def objects(shops):
    return {one["name"]: one for one in shops.web.get("controllers/stores/objects/")["results"]}


def test_a_changed_key_is_the_same_primary_and_its_prunes_are_held(shops):
    [(old, pk)] = shops.ready(code="children.append(f'by-pk-{row.pk}')").items()
    uid, new = shops.rig.get(ConfigMap, f"by-pk-{pk}")["metadata"]["uid"], new_name()
    shops.save(pk, slug=new)
    shops.reaches(new, "ready")
    shops.holds({old: "key"})
    assert (shops.child(old), shops.child(new), shops.cleanups(old), [*objects(shops)]) == ("", "", [], [new])

    shops.rig.patch(ConfigMap, f"by-pk-{pk}", {"data": {"text": "drifted"}})
    shops.has_child(f"by-pk-{pk}", "")
    shops.approve()
    shops.has_child(old, None)
    assert shops.rig.get(ConfigMap, f"by-pk-{pk}")["metadata"]["uid"] == uid


def test_a_run_that_sees_the_new_key_before_the_informer_does_prunes_nothing(shops):
    [(old, _)] = shops.ready(code="children[:] = [row.slug]").items()
    shops.do("Store.objects.update(slug=slug)", slug=(new := new_name()))
    shops.web.act("stores", old, "reconcile")
    shops.has_child(new, "")
    shops.holds({old: "key"})


def test_a_changed_namespace_is_held_too_and_the_deletion_takes_both_children(shops):
    [(slug, pk)] = shops.ready().items()
    shops.save(pk, place=shops.elsewhere)
    shops.has_child(slug, "", shops.elsewhere)
    shops.holds({slug: "key"})
    shops.delete(pk)
    shops.has_child(slug, None)
    shops.has_child(slug, None, shops.elsewhere)
    shops.holds({})


def test_a_row_does_not_run_under_its_new_key_while_it_runs_under_the_old(shops):
    old, new = new_name(), new_name()
    pk = shops.add(old, code=f"ctx.name == {old!r} and wait_for({old!r})")
    until(lambda: shops.rig.notes(old), "the run")
    shops.save(pk, slug=new)
    until(lambda: shops.rig.record("stores", new).get("due_at") or shops.rig.notes(new), "its turn")
    assert shops.rig.notes(new) == []
    shops.rig.open(old)
    shops.reaches(new, "ready")


def test_a_pause_follows_the_row(shops):
    [(old, pk)] = shops.ready().items()
    shops.web.act("stores", old, "pause", "by hand")
    shops.save(pk, slug=(new := new_name()))
    assert "by hand" in shops.web.reaches("stores", new, "paused")["why"]
    shops.settle()
    assert shops.rig.notes(new) == []
    shops.web.act("stores", new, "resume")
    shops.reaches(new, "ready")


@pytest.mark.parametrize("is_seen_halfway", [False, True])
def test_two_rows_can_swap_keys(shops, is_seen_halfway):
    (a, first), (b, second) = shops.ready(2).items()
    shops.do("Store.objects.filter(pk=pk).update(slug=slug, text='first')", pk=first, slug=b)
    if is_seen_halfway:
        shops.settle()
    shops.do("Store.objects.filter(pk=pk).update(slug=slug, text='second')", pk=second, slug=a)
    shops.settle()
    shops.has_child(a, "second")
    shops.has_child(b, "first")
    shops.settle()
    assert {name: one["state"] for name, one in objects(shops).items()} == {a: "ready", b: "ready"}
    shops.holds({})


def test_of_two_rows_with_one_key_the_later_stalls(shops):
    [(slug, first)] = shops.ready(text="first").items()
    second = shops.add(slug, text="second")
    assert f"pk {first} has the key" in until(lambda: shops.condition(second, "Stalled"), "it to stall")["message"]
    assert shops.child(slug) == "first"

    shops.delete(second)
    shops.settle()
    assert (shops.cleanups(slug), shops.child(slug), [*objects(shops)]) == ([], "first", [slug])


def test_any_key_works_where_it_names_no_object(shops):
    keys = ["Café / 100%", "..", "a b", "a  b", "UPPER_case", "x" * 400, "<b>\n", "?#", "-", "名前"]
    pks = {key: shops.add(key, text=key, code="children[:] = [f'by-pk-{row.pk}']") for key in keys}
    for key, pk in pks.items():
        shops.has_child(f"by-pk-{pk}", key)
        assert shops.rig.notes(key)
    shops.settle()
    assert [shops.web.object("stores", name)["state"] for name in objects(shops)] == ["ready"] * len(keys)

    shops.delete(pks[keys[0]])
    assert until(lambda: shops.cleanups(keys[0]), "its cleanup")[0]["slug"] == keys[0]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"slug": "Not_A_Name"}, "RFC 1123"),
        ({"slug": "a/b"}, "cannot be a name"),
        ({"slug": None}, "It has no key; fill in its slug."),
        ({"slug": "fine", "place": "No Place"}, "'No Place' cannot name a namespace"),
    ],
)
def test_a_row_that_cannot_run_fails_alone_with_the_reason(shops, fields, reason):
    pk = shops.add(**fields)
    assert reason in until(lambda: shops.condition(pk), "its condition")["message"]
    assert shops.condition(pk)["status"] == "False"
    until(lambda: any(reason in one["why"] for one in objects(shops).values()), "REST to say so")
    shops.ready()

    shops.save(pk, slug=(slug := new_name()), place="")
    shops.reaches(slug, "ready")


def test_a_row_that_cannot_be_read_fails_alone_and_keeps_its_children(shops):
    (slug, pk), (other, _) = shops.ready(2).items()
    shops.sql(
        f"UPDATE shop_store SET saved_at = '{'infinity' if shops.postgres else '2020-13-45 00:00'}' WHERE id = {pk}"
    )
    shops.do("Store.objects.filter(slug=slug).update(text='two')", slug=other)
    shops.settle()
    assert "It cannot be read" in shops.reaches(slug, "stalled")["message"]
    assert (shops.child(slug), shops.child(other)) == ("", "two")
    shops.sql("UPDATE shop_store SET saved_at = NULL")
