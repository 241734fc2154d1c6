import copy
import json
import random

import jsonpatch

from operator_app.webhooks.patches import json_patch


def document(chance, depth=0):
    shape = chance.randrange(4 if depth < 3 else 2)
    if shape == 2:
        return [document(chance, depth + 1) for _ in range(chance.randrange(4))]
    if shape == 3:
        return {key: document(chance, depth + 1) for key in chance.sample(["a", "b/c", "~1", "", "0"], 3)}
    return chance.choice([0, 1, True, False, None, "1"])


def test_another_library_gets_the_second_document_from_the_first_and_the_patch():
    chance = random.Random(1)
    for _ in range(3000):
        before, after = {"x": document(chance)}, {"x": document(chance)}
        patched = jsonpatch.apply_patch(copy.deepcopy(before), [*json_patch(before, after)])
        assert json.dumps(patched, sort_keys=True) == json.dumps(after, sort_keys=True)


def test_one_item_of_a_list_is_one_step():
    items = [{"name": name} for name in "abcd"]
    assert [*json_patch(items, items[:1] + items[2:])] == [{"op": "remove", "path": "/1"}]
    assert [*json_patch(items[1:], items)] == [{"op": "add", "path": "/0", "value": items[0]}]
