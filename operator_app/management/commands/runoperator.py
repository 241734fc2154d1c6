import os
import sys
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand

from operator_app.cli.development import add_options, develop


class Command(BaseCommand):
    help = "Run an informer, a worker and the admin together, for development."
    # A child runs the checks, with the settings that the operator will really have.
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        inherited = {
            "DJANGO_SETTINGS_MODULE": str(settings.SETTINGS_MODULE),
            "PYTHONPATH": os.pathsep.join(os.path.abspath(path) for path in sys.path),
        }
        develop(os.environ | inherited, options)
