"""Turns what went wrong into the `ApiError` that says so."""

import ssl
from contextlib import suppress
from typing import Any

import orjson

from operator_app.core.errors import ApiError, Conflict, NotFound
from operator_app.kube.endpoint import Endpoint

_TYPES = {404: NotFound, 409: Conflict}
_REASONS = {
    400: "BadRequest",
    401: "Unauthorized",
    403: "Forbidden",
    404: "NotFound",
    409: "Conflict",
    410: "Gone",
    413: "RequestEntityTooLarge",
    429: "TooManyRequests",
    500: "InternalError",
    503: "ServiceUnavailable",
    504: "Timeout",
}


def refusal(code: int, body: bytes, retry_after: bytes) -> ApiError:
    """For an HTTP error, whose body is a Status only if it came from the API server's own handlers."""
    status: Any = None
    with suppress(orjson.JSONDecodeError):
        status = orjson.loads(body)
    if not (isinstance(status, dict) and status.get("kind") == "Status"):
        text = " ".join(body[:300].decode(errors="replace").split())
        status = {"message": f"The API server answered {code}: {text or 'no reason given'}"}
    error = from_status(status | {"code": code})
    if retry_after.isdigit():
        error.retry_after = float(retry_after)
    return error


def from_status(status: dict[str, Any]) -> ApiError:
    code, details = status.get("code") or 500, status.get("details") or {}
    wait = details.get("retryAfterSeconds")
    return _TYPES.get(code, ApiError)(
        status.get("message") or f"The API server answered {code}.",
        status=code,
        reason=status.get("reason") or _REASONS.get(code, "Unknown"),
        retry_after=None if wait is None else float(wait),
        details=details,
    )


def unreachable(endpoint: Endpoint, error: OSError) -> ApiError:
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = (
            f"its certificate is not trusted ({error.verify_message.rstrip('.')}); "
            "check certificate-authority and tls-server-name in the kubeconfig"
        )
    elif isinstance(error, ssl.SSLError):
        cause = f"TLS failed ({(getattr(error, 'reason', None) or 'closed').replace('_', ' ').lower()})"
    elif isinstance(error, TimeoutError):
        cause = "it timed out"
    else:
        cause = error.strerror.lower() if error.strerror else str(error)
    route = f" through the proxy {endpoint.proxy.host}:{endpoint.proxy.port}" if endpoint.proxy else ""
    return ApiError(f"No answer from the API server at {endpoint.url}{route}: {cause}.", reason="Unreachable")
