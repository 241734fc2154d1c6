"""The WSGI app for development. It also serves static files, which a project may leave to a reverse proxy."""

from django.conf import settings
from django.contrib.staticfiles.handlers import StaticFilesHandler

from operator_app.project import wsgi

_serves_its_own = any(name.startswith("whitenoise.") for name in settings.MIDDLEWARE)
application = wsgi.application if _serves_its_own else StaticFilesHandler(wsgi.application)
