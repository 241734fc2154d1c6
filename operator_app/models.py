"""What people decided or pushed. Everything else is in the cluster, or can be rebuilt from it."""

import uuid

from django.db import models

from operator_app.common.tables import Table
from operator_app.rows.records import RowRecord as RowRecord  # Declared where informers and workers can import it.


class Installation(Table):
    """One row. Its lock puts all decisions in one order."""

    identity = models.UUIDField(default=uuid.uuid4)
    # Raised with each decision and push, so that one query tells whether Redis is up to date.
    version = models.BigIntegerField(default=0)
    # Only in this epoch of Redis can there be no runs from an earlier one to wait for.
    first_epoch = models.CharField(max_length=32, blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.identity)


class Decision(Table):
    controller = models.CharField(max_length=63)
    reason = models.TextField(blank=True)
    # A name, not a foreign key: the record outlives the account.
    decided_by = models.CharField(max_length=255)
    decided_at = models.DateTimeField(auto_now=True)

    class Meta:
        abstract = True
        default_permissions = ()


class SourceSwitch(Decision):
    source = models.CharField(max_length=400)
    enabled = models.BooleanField()

    class Meta(Decision.Meta):
        constraints = [models.UniqueConstraint(fields=["controller", "source"], name="operator_app_one_switch")]

    def __str__(self) -> str:
        return f"{self.controller}: {self.source} {'on' if self.enabled else 'off'}"


class WriteHold(Decision):
    """While it exists, the controller's runs leave the objects of that source as they are."""

    source = models.CharField(max_length=400)

    class Meta(Decision.Meta):
        constraints = [models.UniqueConstraint(fields=["controller", "source"], name="operator_app_one_write_hold")]

    def __str__(self) -> str:
        return f"{self.controller}: {self.source}"


class NamespaceSwitch(Decision):
    """Adds a namespace to a controller, or takes it out. With no row, the code and the settings decide."""

    namespace = models.CharField(max_length=63)
    enabled = models.BooleanField()

    class Meta(Decision.Meta):
        constraints = [
            models.UniqueConstraint(fields=["controller", "namespace"], name="operator_app_one_namespace_switch")
        ]

    def __str__(self) -> str:
        return f"{self.controller}: {self.namespace} {'on' if self.enabled else 'off'}"


class RememberedNamespace(Table):
    """A namespace that a controller has had. If it leaves, its finalizers are released, even after an outage (G14)."""

    controller = models.CharField(max_length=63)
    namespace = models.CharField(max_length=63, blank=True)  # Empty for the whole cluster.
    level = models.PositiveSmallIntegerField()  # A `store.namespaces.Level`.

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["controller", "namespace"], name="operator_app_one_namespace")]

    def __str__(self) -> str:
        return f"{self.controller}: {self.namespace}"


class Pause(Decision):
    key = models.CharField(max_length=400)  # namespace/name

    class Meta(Decision.Meta):
        constraints = [models.UniqueConstraint(fields=["controller", "key"], name="operator_app_one_pause")]

    def __str__(self) -> str:
        return f"{self.controller}: {self.key}"


class RateLimit(Decision):
    burst = models.PositiveIntegerField()
    per_second = models.FloatField()

    class Meta(Decision.Meta):
        constraints = [models.UniqueConstraint(fields=["controller"], name="operator_app_one_rate_limit")]

    def __str__(self) -> str:
        return f"{self.controller}: {self.burst}, then {self.per_second:g} a second"


class WebhookMode(Decision):
    """With no row, an admission is enforced."""

    controller = None  # type: ignore[assignment]  # An admission belongs to none.
    name = models.CharField(max_length=63, unique=True)
    mode = models.CharField(max_length=16)  # A `core.hooks.Mode`.

    def __str__(self) -> str:
        return f"{self.name}: {self.mode}"


class InboundValue(Table):
    source = models.CharField(max_length=63)
    key = models.CharField(max_length=255)
    # JSON text. Empty marks a removal that Redis has yet to hear of.
    value = models.TextField(blank=True)
    version = models.BigIntegerField(db_index=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["source", "key"], name="operator_app_one_value")]

    def __str__(self) -> str:
        return f"{self.source}: {self.key}"


class FirstRevision(Table):
    """While no other revision has run a controller, it has had no release (G11)."""

    controller = models.CharField(max_length=63, unique=True)
    revision = models.TextField(blank=True)  # Empty once another has run.

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.controller}: {self.revision}"


class PrimaryRow(Table):
    """What Redis knows of one primary's prunes, saved so that it outlives Redis."""

    controller = models.CharField(max_length=63)
    key = models.TextField()  # namespace/name
    primary = models.CharField(max_length=64, db_index=True)  # The `primary_id` of those two.

    class Meta:
        abstract = True
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.controller}: {self.key}"


class PrunePass(PrimaryRow):
    passes = models.TextField()  # A `store.holds.Passes`, as JSON.


class HeldPrune(PrimaryRow):
    """A `store.holds.Hold`, and whether a person has approved it."""

    token = models.CharField(max_length=32, unique=True)
    source = models.TextField()
    kind = models.CharField(max_length=63)
    child = models.TextField()
    uid = models.TextField()
    cause = models.CharField(max_length=16)
    revision = models.TextField()
    last_revision = models.TextField()
    since = models.BigIntegerField()
    until = models.BigIntegerField(null=True)
    approved_in = models.BigIntegerField(null=True, db_index=True)  # The installation's version.


class RolloutProgress(Decision):
    """Which revision serves a controller, and how far its last rollout has got (G13).

    `decided_by` is empty unless a person promoted or aborted that rollout.
    """

    progress = models.TextField()  # A `store.rollouts.Progress`, as JSON.
    # The primaries that halted it: how many, and some of them as a JSON list of `store.rollouts.Worse`.
    worse_total = models.PositiveIntegerField(default=0)
    worse = models.TextField(default="[]")

    class Meta(Decision.Meta):
        constraints = [models.UniqueConstraint(fields=["controller"], name="operator_app_one_rollout")]

    def __str__(self) -> str:
        return self.controller


class MovedPrimary(Table):
    """A primary that belongs to the new revision, for as long as the rollout is under way."""

    controller = models.CharField(max_length=63)
    rollout = models.BigIntegerField()
    key = models.TextField()  # namespace/name
    trouble_before = models.CharField(max_length=16, blank=True)
    version = models.BigIntegerField(db_index=True)  # The installation's.

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.controller}: {self.key}"


class AuditEntry(Table):
    """Who did what, and why. Unlike a decision, it stays when it is undone."""

    class Action(models.TextChoices):
        SWITCH_OFF = "switch_off", "Switched off"
        SWITCH_ON = "switch_on", "Switched on"
        HOLD_WRITES = "hold_writes", "Held writes"
        ALLOW_WRITES = "allow_writes", "Allowed writes"
        ADD_NAMESPACE = "add_namespace", "Added a namespace"
        NAMESPACE_OFF = "namespace_off", "Switched a namespace off"
        RESET_NAMESPACE = "reset_namespace", "Reset a namespace"
        FORGET_NAMESPACE = "forget_namespace", "Forgot a namespace"
        RELIST = "relist", "Asked for a relist"
        PAUSE = "pause", "Paused"
        RESUME = "resume", "Resumed"
        RECONCILE = "reconcile", "Asked for a run"
        SET_RATE_LIMIT = "set_rate_limit", "Set the rate limit"
        RESET_RATE_LIMIT = "reset_rate_limit", "Restored the rate limit"
        APPROVE_PRUNES = "approve_prunes", "Approved held prunes"
        PROMOTE = "promote", "Promoted a rollout"
        ABORT = "abort", "Aborted a rollout"
        WEBHOOK_ENFORCE = "webhook_enforce", "Enforced a webhook"
        WEBHOOK_WARN = "webhook_warn", "Set a webhook to warn only"
        WEBHOOK_OFF = "webhook_off", "Switched a webhook off"

    at = models.DateTimeField("when", auto_now_add=True)
    user = models.CharField("who", max_length=255)
    action = models.CharField(max_length=32, choices=Action.choices)
    controller = models.CharField(max_length=63)
    target = models.CharField(max_length=400)  # A source, a namespace, a webhook, namespace/name or a rate.
    reason = models.TextField(blank=True)

    class Meta:
        default_permissions = ()
        ordering = ["-id"]
        indexes = [models.Index(fields=["controller", "target"], name="operator_app_audit_target")]
        verbose_name_plural = "audit list"

    def __str__(self) -> str:
        return f"{self.user}: {self.action} {self.controller} {self.target}"


class LoginFailure(Table):
    """Kept beside the accounts, so that the throttle works exactly when logging in does."""

    client = models.CharField(max_length=64, db_index=True)  # A keyed hash: people mistype passwords as names.
    at = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.client


class ConsoleModel(models.Model):
    """A model with no table, which gives a page about Redis its place in the admin."""

    class Meta:
        abstract = True
        managed = False
        default_permissions = ()

    def __str__(self) -> str:
        return str(self._meta.verbose_name)


class Overview(ConsoleModel):
    class Meta(ConsoleModel.Meta):
        verbose_name = "operator"
        verbose_name_plural = "overview"
        permissions = [
            ("view_operator", "Can see controllers, sources, objects, metrics and the audit list"),
            ("switch_source", "Can switch sources off and on"),
            ("relist_source", "Can relist sources"),
            ("pause_object", "Can pause and resume objects"),
            ("reconcile_object", "Can reconcile objects now"),
            ("change_rate_limit", "Can override rate limits"),
            ("push_inbound", "Can push values to inbound sources"),
            ("approve_prunes", "Can approve held prunes"),
            ("control_rollout", "Can promote and abort rollouts"),
            ("switch_webhook", "Can set webhooks to enforce, warn only or off"),
        ]


class Source(ConsoleModel):
    pass


class Object(ConsoleModel):
    pass
