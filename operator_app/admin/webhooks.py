"""One webhook: its mode, its counts and its last failures."""

from typing import Any

from operator_app.admin.page import ConsolePage
from operator_app.operations import audit, webhooks
from operator_app.operations.snapshot import Snapshot


class WebhookPage(ConsolePage):
    template = "webhook.html"
    section = "sources"

    def get_context(self, snapshot: Snapshot) -> dict[str, Any]:
        webhook = webhooks.get_webhook(snapshot, self.kwargs["webhook"])
        decisions = audit.latest(controller="", target=webhook.name)
        return {"webhook": webhook, "decisions": decisions, "audit_target": webhook.name}
