"""The HTTPS side: takes reviews, has them answered, and counts them."""

import asyncio
import logging
import ssl
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from aiohttp import web

from operator_app.common.tracebacks import traceback_of
from operator_app.core import any_json
from operator_app.core.errors import ConfigurationError, Deny
from operator_app.core.hooks import Hook, Mode
from operator_app.manager import Manager
from operator_app.store.counters import Counters
from operator_app.store.webhooks import Failure
from operator_app.webhooks.admitting import AdmissionReview
from operator_app.webhooks.calls import Calls
from operator_app.webhooks.converting import ConversionReview
from operator_app.webhooks.reader import WebhookReader
from operator_app.webhooks.review import Malformed, Review
from operator_app.webhooks.tls import Certificates

logger = logging.getLogger(__name__)

MAX_BYTES = 8 << 20  # A review has two objects, of up to 3 MiB each.
BODY_TIMEOUT = 10.0
IDLE_TIMEOUT = 120.0  # Longer than the API server keeps a connection, so that it never meets one that is just closing.
SHUTDOWN_TIMEOUT = 30.0
MAX_UNREPORTED = 100


class Server:
    def __init__(
        self, manager: Manager, reader: WebhookReader, certificates: Certificates, mode_of: Callable[[str], Mode]
    ) -> None:
        self.counters = Counters()
        self.failures: deque[tuple[str, Failure]] = deque(maxlen=MAX_UNREPORTED)
        self.in_flight = Counter(dict.fromkeys((hook.path for hook in manager.hooks), 0))
        self.calls = {hook.path: Calls() for hook in manager.hooks}
        self._manager = manager
        self._reader = reader
        self._certificates = certificates
        self._mode_of = mode_of

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        """On leaving, the requests under way are answered first."""
        application = web.Application(client_max_size=MAX_BYTES)
        application.add_routes(web.post(hook.path, partial(self._handle, hook)) for hook in self._manager.hooks)
        runner = web.AppRunner(
            application, access_log=None, keepalive_timeout=IDLE_TIMEOUT, shutdown_timeout=SHUTDOWN_TIMEOUT
        )
        await runner.setup()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.sni_callback = self._use_current_certificate
        host, port = self._manager.settings.webhook_address
        try:
            await web.TCPSite(runner, host.strip("[]"), port, ssl_context=context, backlog=1024).start()
        except OSError as error:
            raise ConfigurationError(
                f"The webhooks cannot listen on {host}:{port} ({error.strerror}); change OPERATOR_WEBHOOK_ADDRESS."
            ) from None
        try:
            yield
        finally:
            await runner.cleanup()
            for calls in self.calls.values():
                calls.close()

    def _use_current_certificate(self, connection: Any, *_: object) -> None:
        if serving := self._certificates.serving:
            connection.context = serving.context

    async def _handle(self, hook: Hook, request: web.Request) -> web.Response:
        started, code = time.perf_counter(), 500
        self.in_flight[hook.path] += 1
        try:
            review = await self._read(hook, request)
            error = None
            if not review.is_off:  # It may be off because all of its threads hang.
                error = await self.calls[hook.path].run(review, may_time_out=self._manager.may_time_out())
            if isinstance(error, Deny) and hook.admission:
                self.counters.add("denials", hook.path)
            elif error:
                self._note_failure(review, error)
            body, code = any_json.dumps(review.answer(error)), 200
            return web.Response(body=body, content_type="application/json")
        except web.HTTPException as refusal:
            code = refusal.status
            raise
        finally:
            self.in_flight[hook.path] -= 1
            self.counters.add("requests", hook.path, code)
            self.counters.observe("latency", hook.path, time.perf_counter() - started)

    async def _read(self, hook: Hook, request: web.Request) -> Review:
        if (request.content_length or 0) > MAX_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_BYTES, request.content_length or 0)
        try:
            async with asyncio.timeout(BODY_TIMEOUT):
                body = any_json.loads(await request.read())
            if hook.admission:
                return AdmissionReview(hook, body, self._mode_of(hook.name), self._reader)
            return ConversionReview(hook, body)
        except (TimeoutError, ConnectionError):
            raise web.HTTPRequestTimeout from None
        except ValueError:
            raise web.HTTPBadRequest(text="The body is not JSON.") from None
        except Malformed as error:
            raise web.HTTPBadRequest(text=str(error)) from None

    def _note_failure(self, review: Review, error: BaseException) -> None:
        redact, hook = review.redact, review.hook
        message = redact(f"{type(error).__name__}: {error}", 1000)
        failure = Failure(time.time(), redact(review.title, 500), message, redact(traceback_of(error), 4000))
        self.counters.add("errors", hook.path)
        self.failures.append((hook.name, failure))
        logger.error("%s failed on %s: %s\n%s", hook.path, failure.request, message, failure.traceback.rstrip())
