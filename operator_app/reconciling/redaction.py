"""Keeps the values of the Secrets that a run has seen out of everything that it leaves behind (G10)."""

import logging
import sys
import traceback
from typing import Any

from operator_app.authoring.values import Manifest
from operator_app.store.entries import is_secret, secret_texts

REDACTED = "[redacted]"
logger = logging.getLogger("operator_app.run")


class Redactor:
    def __init__(self) -> None:
        self._texts: set[str] = set()

    def learn(self, obj: Manifest) -> None:
        if is_secret(obj):
            for text in secret_texts(obj):
                # As it is, and as it looks inside a printed dict or bytes.
                self._texts |= {text, repr(text)[1:-1], repr(text.encode())[2:-1]}

    def __call__(self, text: str, limit: int | None = None) -> str:
        for secret in sorted(self._texts, key=len, reverse=True):
            text = text.replace(secret, REDACTED)
        if limit and len(text) > limit:
            text = f"{text[: limit // 2]} ... {text[-limit // 2 :]}"
        return text if text.isascii() else text.encode(errors="replace").decode()


class RunLog(logging.LoggerAdapter[logging.Logger]):
    """`ctx.log`: names the controller and the object, and redacts."""

    def __init__(self, controller: str, namespace: str, name: str, redact: Redactor) -> None:
        super().__init__(logger)
        self._run = {"controller": controller, "namespace": namespace, "name": name}
        self._prefix = f"[{controller} {namespace}{'/' if namespace else ''}{name}]"
        self._redact = redact

    def log(self, level: int, msg: object, *args: Any, **kwargs: Any) -> None:
        if not self.isEnabledFor(level):
            return
        # Formatted here, because a handler would format arguments and tracebacks after the redaction.
        try:
            text = logging.LogRecord("", level, "", 0, msg, args, None).getMessage()
        except (TypeError, ValueError, KeyError):
            text = f"{msg} {args}"
        if failure := kwargs.pop("exc_info", None):
            error = (
                failure
                if isinstance(failure, BaseException)
                else (failure if isinstance(failure, tuple) else sys.exc_info())[1]
            )
            text = f"{text}\n{''.join(traceback.format_exception(error)).rstrip()}"
        text = self._redact(text)
        extra = {**(kwargs.pop("extra", None) or {}), "run": self._run, "bare_message": text}
        stacklevel = kwargs.pop("stacklevel", 1) + 1
        self.logger.log(level, "%s %s", self._prefix, text, extra=extra, stacklevel=stacklevel, **kwargs)
