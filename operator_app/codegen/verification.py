"""Has an API server judge a generated CRD. Nothing else knows CEL's types, functions and costs exactly as it does."""

import re
from collections.abc import Iterable
from typing import Any

from operator_app.core.errors import ApiError, ConfigurationError
from operator_app.core.values import Manifest
from operator_app.kube.client import Client
from operator_app.kube.manifests import install
from operator_app.sandbox import Sandbox

MAX_CAUSES, MAX_CAUSE_LENGTH = 5, 400
_STEP = re.compile(r"\.properties\[(.*?)\](?=\.|$)|\.items|\.additionalProperties")
# Of a cause: the value that the server repeats, which may be a whole Go struct, and the drawing under a CEL error.
_NOISE = re.compile(r"^Invalid value: .*?: (?=compilation failed|messageExpression compilation)|\n \|.*")


def needs_verifying(crd: Manifest) -> bool:
    """Whether it has parts that were passed on as the author wrote them."""
    from operator_app.codegen.extensions import has_extensions  # Here, because it loads pydantic.

    return any(has_extensions(version["schema"]["openAPIV3Schema"]) for version in crd["spec"]["versions"])


def verify(crds: Iterable[Manifest]) -> None:
    """On a throwaway API server. Raises `SandboxError` if none can be started."""
    with Sandbox(garbage_collector=False, mark_ready=False) as sandbox:
        client = Client(str(sandbox.kubeconfig))
        install_generated(client, crds, manager="verification")
        client.close()


def install_generated(client: Client, crds: Iterable[Manifest], *, manager: str) -> list[Manifest]:
    """Raises `ConfigurationError`, naming the model's fields, for a CRD that the server refuses."""
    try:
        return install(client, crds, manager=manager)
    except ApiError as error:
        causes = [one for one in error.details.get("causes") or () if "openAPIV3Schema" in one.get("field", "")]
        if error.status != 422 or not causes:
            raise
        # A total that is too high is also blamed on each of the rules that make it up.
        named = [*dict.fromkeys(_explained(one) for one in causes if _STEP.search(one["field"]) or len(causes) == 1)]
        raise ConfigurationError(
            f"The API server refuses the CRD {error.details.get('name')}. {' '.join(named[:MAX_CAUSES])}"
        ) from None


def _explained(cause: dict[str, Any]) -> str:
    place = cause["field"].partition("openAPIV3Schema")[2]
    path = "".join(f".{step[1]}" if step[1] is not None else "[]" for step in _STEP.finditer(place)).lstrip(".")
    rest = _STEP.sub("", place).lstrip(".")
    text = " ".join(_NOISE.sub("", cause["message"]).split())[:MAX_CAUSE_LENGTH].rstrip(".")
    if rest.startswith("default"):
        return f"{path}: its default is refused: {text}."
    if "cost" in text and "validations" in rest:
        return f"{path}: its rule could cost too much; give max_length to the text, lists and dicts in and around it."
    return f"{path}: {'its rule' if 'validations' in rest else rest}: {text}."
