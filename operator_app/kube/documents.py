"""YAML and JSON, read the way kubectl reads them."""

import math
import re
from contextlib import suppress
from typing import Any

import yaml
from yaml.reader import ReaderError

_TAG = "tag:yaml.org,2002:"
_TRUE = ("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON")
_FALSE = ("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF")
# What a scalar without quotes means to kubectl. Anything else is text, even a date or 12:30.
_PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": "|".join(_TRUE + _FALSE),
    "int": r"(?!_)[-+]?_*(0[xX]_*[0-9a-fA-F][0-9a-fA-F_]*|0[oO]_*[0-7][0-7_]*|0[bB]_*[01][01_]*|[0-9][0-9_]*)",
    "float": r"[-+]?(\.[0-9][0-9_]*|[0-9][0-9_]*(\.[0-9_]*)?)([eE][-+]?[0-9][0-9_]*)?"
    r"|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "merge": "<<",
}
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]")  # PyYAML forbids more, which JSON allows.


class _Loader(yaml.SafeLoader):
    """Yields only what JSON can hold. It is the pure loader, because libyaml refuses JSON's escapes for emoji."""

    yaml_implicit_resolvers = {
        None: [(_TAG + name, re.compile(rf"(?:{pattern})\Z")) for name, pattern in _PLAIN_SCALARS.items()]
    }
    _after_word = False

    def check_printable(self, data: str) -> None:
        if control := _CONTROL.search(data):
            mark = yaml.Mark("", 0, data.count("\n", 0, control.start()), 0, None, 0)
            raise yaml.MarkedYAMLError(problem="YAML allows no control characters; remove it", problem_mark=mark)

    def peek(self, index: int = 0) -> str:
        """What the scanner takes a character for. Values are copied from the text itself, so they keep it."""
        at = self.pointer + index
        character = self.buffer[at]
        if character == "\t" and self.buffer[at - 1] != "\\":
            # PyYAML takes no tab for a space. kubectl does, except in the indentation of a block.
            starts_line = not self.flow_level and not self.buffer[self.buffer.rfind("\n", 0, at) + 1 : at].strip()
            if not starts_line or (self._after_word and self.column > self.indent):
                return " "
        if self.flow_level and character in "\x85\u2028\u2029":  # Line breaks to YAML, but not to JSON.
            return "_"
        return character

    def scan_plain_spaces(self, indent: int, start_mark: yaml.Mark) -> list[str] | None:
        self._after_word = True
        spaces = super().scan_plain_spaces(indent, start_mark)
        self._after_word = False
        return spaces

    def scan_to_next_token(self) -> None:
        super().scan_to_next_token()
        while self.peek() == "\ufeff" and self.column == 0:  # Files joined with `cat` keep their byte-order marks.
            self.forward()
            super().scan_to_next_token()

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if key.tag == f"{_TAG}merge":
                continue
            # Letting the last one win would silently drop a whole object where a "---" is missing.
            if (name := self.construct_key(key)) in seen:
                raise _problem(key, f'the key "{name}" is repeated; remove one, or add a missing "---"')
            seen.add(name)
        self.flatten_mapping(node)
        return {self.construct_key(key): self.construct_object(value, deep=True) for key, value in node.value}

    def construct_key(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode) or (key := self.construct_object(node)) is None:
            raise _problem(node, "a key is not plain text; put it in quotes, or render the template first")
        return key if isinstance(key, str) else str(key).lower()

    def construct_text(self, node: yaml.ScalarNode) -> str:
        try:  # JSON escapes an emoji as two surrogates, which this joins.
            return self.construct_scalar(node).encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise _problem(node, "a \\u escape is half of a pair; complete it or remove it") from None

    def construct_bool(self, node: yaml.ScalarNode) -> bool:
        if node.value not in _TRUE + _FALSE:
            raise _problem(node, "this is not a boolean; write true or false")
        return node.value in _TRUE

    def construct_number(self, node: yaml.ScalarNode) -> int | float:
        digits = str(node.value).replace("_", "")
        with suppress(ValueError):
            integer = int(digits, 8 if re.fullmatch(r"[-+]?0[0-9]+", digits) else 0)
            if -(2**63) <= integer < 2**64:
                return integer
        with suppress(ValueError):
            if math.isfinite(number := float(digits)):
                # kubectl sends 1e3 as 1000, which an integer field accepts.
                return int(number) if number.is_integer() and abs(number) < 2**63 else number
        raise _problem(node, "this is not a number that JSON can hold; put it in quotes")


_Loader.add_constructor(f"{_TAG}bool", _Loader.construct_bool)
for _name in ("map", "set"):
    _Loader.add_constructor(_TAG + _name, _Loader.construct_mapping)
for _name in ("int", "float"):
    _Loader.add_constructor(_TAG + _name, _Loader.construct_number)
for _name in ("str", "timestamp", "merge", "binary"):
    _Loader.add_constructor(_TAG + _name, _Loader.construct_text)


def read_documents(content: str | bytes, where: str) -> list[tuple[int, Any]]:
    """Each document that is not empty, with its first line. Errors quote no value: it may be a secret."""
    try:
        documents = [
            (node.start_mark.line + 1, _Loader("").construct_document(node))
            for node in yaml.compose_all(content, _Loader)
        ]
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        raise ValueError(f"{where}, line {line}: {_cause(error, line)}.") from None
    except ReaderError as error:
        assert isinstance(content, bytes)  # Only decoding raises this.
        line = content.count(b"\n", 0, error.position) + 1
        raise ValueError(f"{where}, line {line}: the text is not UTF-8; save the file as UTF-8.") from None
    return [(line, document) for line, document in documents if document is not None]


def _problem(node: yaml.Node, sentence: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=sentence, problem_mark=node.start_mark)


def _cause(error: yaml.MarkedYAMLError, line: int) -> str:
    problem = error.problem or "it cannot be read"
    if type(error) is yaml.MarkedYAMLError:
        return problem
    problem = re.sub(r""" ('[^'<]{4,}'|"[^"]{4,}")""", "", problem)  # A tag or an alias may be a secret.
    began = error.context_mark.line + 1 if error.context_mark else line
    start = f" in what begins on line {began}" if began != line else ""
    return f"this is not valid YAML ({problem}{start}); check the indentation and quotes"
