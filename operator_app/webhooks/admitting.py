"""Answers an AdmissionReview."""

import base64
from contextlib import suppress
from typing import Any

from operator_app.core import any_json
from operator_app.core.admission import OPERATIONS, functions
from operator_app.core.errors import Deny
from operator_app.core.hooks import Hook, Mode
from operator_app.core.values import Manifest
from operator_app.reconcile.documents import copy_of
from operator_app.reconcile.validation import problems_of
from operator_app.webhooks.patches import json_patch
from operator_app.webhooks.reader import WebhookReader
from operator_app.webhooks.request import AdmissionRequest
from operator_app.webhooks.review import Malformed, Review, is_object, name_of

MAX_CAUSES, MAX_MESSAGE_LENGTH = 20, 1000
MAX_WARNING_LENGTH = 256  # The API server may cut a longer one anywhere.


class AdmissionReview(Review):
    def __init__(self, hook: Hook, body: Any, mode: Mode, reader: WebhookReader) -> None:
        super().__init__(hook, body, "AdmissionReview")
        assert hook.admission
        asked, kind = self.asked, hook.kind
        operation, old = asked.get("operation"), asked.get("oldObject")
        self._obj: Manifest = asked.get("oldObject" if operation == "DELETE" else "object")  # type: ignore[assignment]
        if operation not in OPERATIONS or not is_object(self._obj) or not (old is None or is_object(old)):
            raise Malformed(f"The request needs an object, and one of the operations {', '.join(OPERATIONS)}.")
        if self._obj.get("apiVersion", kind.api_version) != kind.api_version or not _is_user(asked.get("userInfo")):
            raise Malformed(f"This hook takes a {kind.kind} of {kind.api_version}, from a user.")
        self.title = f"{operation} {kind.kind} {name_of(self._obj)}"
        self.timeout = hook.admission.timeout
        self._admission = hook.admission
        self._mode = mode
        self.is_off = mode == "off"
        self._patch: list[Manifest] = []
        self._request = AdmissionRequest(asked, hook.admission, reader, self.redact)
        for obj in filter(None, (self._obj, old)):
            self._learn_secrets(obj)

    def run(self) -> None:
        # Kubernetes has applied the label selector. It has no field selector for webhooks.
        is_selected = any(map(self.hook.kind.fields.matches, filter(None, (self._obj, self._request.old))))
        if not is_selected:
            return
        if self.hook.role == "mutate":
            self._mutate()
            return
        if self._request.operation != "DELETE" and (denial := self._denial_by_model()):
            raise denial
        self._call_each(self._obj)

    def answer(self, error: BaseException | None) -> Manifest:
        response: Manifest = {"uid": self.asked["uid"], "allowed": True}
        warnings = [*self._request._warnings]
        if isinstance(error, Deny) and self._mode == "enforce":
            response |= {"allowed": False, "status": self._status(error)}
        elif isinstance(error, Deny):
            warnings += (f"{self.hook.name} would refuse this: {_sentence(*cause)}" for cause in error.causes)
        elif error:
            # The error's text is for those who may see the operator, and not for whoever can make a request.
            message = f"The webhook {self.hook.name} failed ({type(error).__name__}); its log has the traceback."
            if self._mode == "enforce" and not self._admission.fail_open:
                status = {"status": "Failure", "code": 500, "reason": "InternalError", "message": message}
                response |= {"allowed": False, "status": status}
            else:
                warnings.append(f"{message} The request was let through.")
        elif self._patch:
            response |= {"patchType": "JSONPatch", "patch": base64.b64encode(any_json.dumps(self._patch)).decode()}
        if warnings:
            response["warnings"] = [self._as_warning(text) for text in warnings]
        return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}

    def _mutate(self) -> None:
        obj = any_json.loads(any_json.dumps(self._obj))
        try:
            self._call_each(obj)
        except Deny:
            raise
        except Exception as error:
            # The server checks the schema only after the mutators, so a wrong type is often what has tripped one.
            if denial := self._denial_by_model(tripped=error):
                raise denial from None
            raise
        finally:
            self._learn_secrets(obj)
        self._patch = [*json_patch(self._obj, copy_of(obj, "The mutated object"))]

    def _call_each(self, obj: Manifest) -> None:
        role = self.hook.role
        for function in functions(self._admission, role):
            value = self._call(function, obj, self._request)
            if value is not None and value is not obj:
                fix = "edit obj in place" if role == "mutate" else "raise Deny to refuse"
                raise TypeError(f"A {role} function must return None, not a {type(value).__name__}; {fix}.")

    def _denial_by_model(self, tripped: Exception | None = None) -> Deny | None:
        if (model := self.hook.kind.spec) is None:
            return None
        from pydantic import ValidationError  # Only operators with typed specs pay for the import.

        try:
            model.model_validate_json(any_json.dumps(self._obj.get("spec", {})))
        except ValidationError as error:
            denial = Deny("The spec is invalid.")
            # A missing field may be one that the mutator was going to fill in.
            denial.causes = [
                cause
                for cause, found in zip(problems_of(error), error.errors(), strict=True)
                if not tripped or found["type"] != "missing" or found["loc"][-1:] == tripped.args
            ]
            return denial if denial.causes else None
        return None

    def _status(self, denial: Deny) -> Manifest:
        causes = [
            (self.redact(field, MAX_MESSAGE_LENGTH), self.redact(text, MAX_MESSAGE_LENGTH))
            for field, text in denial.causes[:MAX_CAUSES]
        ]
        status = {"status": "Failure", "code": 422, "reason": "Invalid"}
        status["message"] = "; ".join(_sentence(*cause) for cause in causes)
        # With details, kubectl prints them in place of the message.
        if all(field for field, _ in causes):
            kind, name = self.hook.kind, name_of(self._obj).rpartition("/")[2]
            listed = [{"reason": "FieldValueInvalid", "field": field, "message": text} for field, text in causes]
            status["details"] = {"group": kind.group, "kind": kind.kind, "name": name, "causes": listed}
        return status

    def _as_warning(self, text: str) -> str:
        """The API server drops one that has a line break, or any other control character."""
        line = " ".join("".join(c if c.isprintable() else " " for c in self.redact(text)).split())
        return line if len(line) <= MAX_WARNING_LENGTH else f"{line[: MAX_WARNING_LENGTH - 4]} ..."

    def _learn_secrets(self, obj: Manifest) -> None:
        with suppress(AttributeError, RuntimeError):  # A mutator may have made anything of it.
            self.redact.learn(obj)


def _is_user(value: Any) -> bool:
    return isinstance(value, dict | None)


def _sentence(field: str, text: str) -> str:
    return f"{field}: {text}" if field else text
