"""The record of who did what, and why."""

from typing import NamedTuple

from operator_app.models import AuditEntry
from operator_app.operations import reports
from operator_app.operations.inputs import AuditFilter


class Actor(NamedTuple):
    user: str
    reason: str = ""

    def record(self, action: AuditEntry.Action, controller: str, target: str) -> None:
        AuditEntry.objects.create(
            user=self.user, reason=self.reason, action=action, controller=controller, target=target
        )

    @property
    def signature(self) -> dict[str, str]:
        """Values for the fields of a `models.Decision`."""
        return {"decided_by": self.user, "reason": self.reason}


def list_entries(query: AuditFilter) -> reports.Paged[reports.AuditEntry]:
    """The newest first."""
    wanted = query.model_dump(include={"controller", "target", "user", "action"}, exclude_defaults=True)
    rows = AuditEntry.objects.filter(**wanted)
    if query.cursor:
        rows = rows.filter(id__lt=int(query.cursor))
    entries = [reports.AuditEntry(**row) for row in rows.values()[: query.limit + 1]]
    return reports.paginate(entries, query.limit, lambda entry: str(entry.id))
