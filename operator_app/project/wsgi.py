"""The web process: admin, REST, metrics and probes."""

import logging
import sys

from django.core.handlers.wsgi import WSGIHandler
from django.core.wsgi import get_wsgi_application

from operator_app.checks import check_operator

logger = logging.getLogger(__name__)

# After any other exit code, gunicorn keeps restarting its worker process.
_GUNICORN_GIVES_UP = 4


def _load() -> WSGIHandler:
    try:
        handler = get_wsgi_application()
    except SystemExit as refusal:
        print(refusal, file=sys.stderr, flush=True)
        raise SystemExit(_GUNICORN_GIVES_UP) from None
    # Only log these problems: the console needs just Redis and SQL, so it is useful even if the operator is broken.
    for problem in check_operator():
        logger.error("%s", problem.msg)
    return handler


application = _load()
