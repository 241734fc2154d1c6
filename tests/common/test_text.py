import json

from operator_app.common.text import encodable


def test_only_lone_surrogates_are_spelled_out():
    assert encodable("grün 😀 \\ \ud83d") == "grün 😀 \\ \\ud83d"


def test_encoded_json_keeps_its_meaning():
    value = {"half \udc00": ["\ud83d", "😀"]}
    assert json.loads(encodable(json.dumps(value, ensure_ascii=False)).encode()) == value
