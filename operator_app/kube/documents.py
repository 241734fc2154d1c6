"""YAML as people save it, read the way kubectl reads it."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson
import yaml

_TAG = "tag:yaml.org,2002:"
_SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_SLIPS = (
    (r"^ *\t", "a tab in its indentation", "indent with spaces"),
    (r"(^ *|[:-])\xa0", "a no-break space", "type a plain one"),
    (r"^```", "a Markdown code fence", "remove it"),
)


class _Loader(_SafeLoader):
    """Yields only what JSON can hold."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[str, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _problem(key, "a key is not plain text; is this a template that was not rendered?")
            if key.tag == f"{_TAG}merge":
                continue
            # Letting the last one win would silently drop a whole object where a "---" is missing.
            if key.value in seen:
                raise _problem(key, f'the key "{key.value}" is repeated; remove one, or add a missing "---"')
            seen.add(key.value)
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep=True) for key, value in node.value}

    def construct_number(self, node: yaml.ScalarNode) -> object:
        if ":" in node.value:  # YAML 1.1 reads 12:30 in base 60; Kubernetes does not.
            return node.value
        with suppress(ValueError):
            return self.construct_yaml_int(node) if node.tag == f"{_TAG}int" else float(node.value)
        raise _problem(node, "this is not a number that JSON can hold; put it in quotes")


_Loader.add_implicit_resolver(f"{_TAG}int", re.compile(r"0o[0-7]+$"), ["0"])
_Loader.add_constructor(f"{_TAG}map", _Loader.construct_mapping)
for _name in ("int", "float"):
    _Loader.add_constructor(_TAG + _name, _Loader.construct_number)
for _name in ("timestamp", "value", "merge", "binary"):
    _Loader.add_constructor(_TAG + _name, _Loader.construct_yaml_str)


def read_documents(content: str | bytes, where: str) -> list[tuple[int, Any]]:
    """Each document that is not empty, with its first line. Errors quote no value: it may be a secret."""
    text = content if isinstance(content, str) else decode(content, where)
    # Files joined with `cat` keep their byte-order marks.
    text = re.sub("(?m)^\ufeff+", "", text)
    if text.lstrip().startswith("{"):
        with suppress(orjson.JSONDecodeError):
            return [(1, orjson.loads(text))]
    try:
        return list(_parse(text))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        raise ValueError(f"{where}, line {line}: {_cause(error, text, line)}") from None
    except yaml.YAMLError:
        control = re.search("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f]", text)
        line = text.count("\n", 0, control.start() if control else 0) + 1
        raise ValueError(f"{where}, line {line}: YAML allows no control characters; remove it.") from None


def decode(content: bytes, where: str) -> str:
    if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    else:
        encoding = "utf-8-sig"
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{where}, line {line}: the text is not UTF-8; save the file as UTF-8.") from None


def _parse(text: str) -> Iterator[tuple[int, Any]]:
    loader = _Loader(text)
    try:
        while loader.check_node():
            node = loader.get_node()
            if (document := loader.construct_document(node)) is not None:
                yield node.start_mark.line + 1, document
    finally:
        loader.dispose()


def _problem(node: yaml.Node, sentence: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=sentence, problem_mark=node.start_mark)


def _cause(error: yaml.MarkedYAMLError, text: str, line: int) -> str:
    problem = error.problem or "it cannot be read"
    if type(error) is yaml.MarkedYAMLError:
        return problem if problem.endswith("?") else f"{problem}."
    lines = text.split("\n")
    for number in (line, line - 1):  # The parser often stumbles one line after the fault.
        for pattern, what, mend in _SLIPS:
            if 0 < number <= len(lines) and re.search(pattern, lines[number - 1]):
                return f"{'this line' if number == line else 'the line before'} has {what}; {mend}."
    problem = re.sub(r" '[^']{4,}'", "", problem)
    began = error.context_mark.line + 1 if error.context_mark else line
    start = f" in what begins on line {began}" if began != line else ""
    return f"this is not valid YAML ({problem}{start}); check the indentation and quotes."
