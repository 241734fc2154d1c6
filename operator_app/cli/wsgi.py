"""The supervisor's web side. It serves static files itself, since a project may leave that to a server in front."""

from django.conf import settings
from django.contrib.staticfiles.handlers import StaticFilesHandler

from operator_app.project import wsgi

_serves_its_own = any(name.startswith("whitenoise.") for name in settings.MIDDLEWARE)
application = wsgi.application if _serves_its_own else StaticFilesHandler(wsgi.application)
