import signal
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from operator_app.apps import project_manager
from operator_app.core.errors import ApiError, ConfigurationError
from operator_app.operations.webhooks import current_modes
from operator_app.webhooks.process import WebhookProcess
from operator_app.webhooks.removal import remove


class Command(BaseCommand):
    help = "Serve the admission and conversion webhooks, and keep them registered. Run any number."
    requires_system_checks = ["operator"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--temporary", action="store_true", help="delete the webhook configurations on stopping, for development"
        )
        parser.add_argument(
            "--uninstall", action="store_true", help="delete the configurations, the Lease and the Secret, and exit"
        )

    def handle(self, *args: Any, temporary: bool, uninstall: bool, **options: Any) -> None:
        try:
            manager = project_manager()
            if not uninstall:
                process = WebhookProcess(manager, current_modes)
                for number in (signal.SIGTERM, signal.SIGINT):
                    signal.signal(number, lambda *_: process.stop())
                process.run()
            for deleted in remove(manager, everything=uninstall) if temporary or uninstall else ():
                self.stdout.write(f"Deleted the {deleted}.")
        except (ApiError, ConfigurationError) as error:
            raise CommandError(str(error)) from None
