import signal
import threading
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from operator_app.apps import project_manager
from operator_app.codegen.crds import typed_kinds
from operator_app.core.errors import ApiError, ConfigurationError
from operator_app.core.kind import Kind
from operator_app.kube.client import Client
from operator_app.operations.errors import WrongState
from operator_app.operations.storage_migration import Progress, StorageMigration


class Command(BaseCommand):
    help = "Rewrite every object of the typed kinds at the stored version, then trim each CRD's storedVersions."
    requires_system_checks = ["operator"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kinds", nargs="*", metavar="KIND", help="migrate only these")

    def handle(self, *args: Any, kinds: list[str], **options: Any) -> None:
        stopping = threading.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: stopping.set())
        try:
            manager = project_manager()
            typed = typed_kinds(manager.controllers.values(), manager.admissions.values())
            if not typed:
                raise CommandError("No custom Kind has a spec model, so there is nothing to migrate.")
            for name in {*kinds} - {name for kind in typed for name in (kind.kind, kind.name)}:
                raise CommandError(f"{name!r} has no spec model; choose from {', '.join(k.kind for k in typed)}.")
            for kind in typed:
                if not kinds or {kind.kind, kind.name} & {*kinds}:
                    self._migrate(manager.client, kind, stopping)
        except (ApiError, ConfigurationError, WrongState) as error:
            raise CommandError(str(error)) from None

    def _migrate(self, client: Client, kind: Kind, stopping: threading.Event) -> None:
        migration = StorageMigration(client, kind)

        def tell(progress: Progress) -> None:
            self.stdout.write(f"{migration.name}: {progress.done:,} of {progress.total:,} objects are rewritten.")
            self.stdout.flush()

        progress = migration.run(tell, stopping.is_set)
        tell(progress)
        for key, error in progress.failures.items():
            self.stderr.write(f"{key.lstrip('/')}: {error}")
        if progress.done < progress.total:
            raise CommandError(f"The storedVersions of {migration.name} stay as they are; run this again to go on.")
        dropped = f" {', '.join(migration.earlier)} can now be dropped." if migration.earlier else ""
        self.stdout.write(f"{migration.name} is stored only as {kind.version}.{dropped}")
