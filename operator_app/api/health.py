"""The web process's probes. Neither depends on Redis, so that the console stays reachable while Redis is down."""

import logging

from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponse

from operator_app.models import Installation

logger = logging.getLogger(__name__)


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok\n", content_type="text/plain")


@login_not_required
def readyz(request: HttpRequest) -> HttpResponse:
    try:
        Installation.objects.exists()
    except (DatabaseError, InterfaceError) as error:
        # Anyone may ask, so the cause goes to the log only.
        logger.warning("The database cannot be read: %s", error)
        text = "The database cannot be read; start it, correct DATABASE_URL or run `manage.py migrate`.\n"
        return HttpResponse(text, content_type="text/plain", status=503)
    return healthz(request)
