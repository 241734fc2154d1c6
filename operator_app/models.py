"""What people decided or pushed. Everything else is in the cluster, or can be rebuilt from it."""

import uuid

from django.db import models


class Installation(models.Model):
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


class Decision(models.Model):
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


class InboundValue(models.Model):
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


class AuditEntry(models.Model):
    """Who did what, and why. Unlike a decision, it stays when it is undone."""

    class Action(models.TextChoices):
        SWITCH_OFF = "switch_off", "Switched off"
        SWITCH_ON = "switch_on", "Switched on"
        RELIST = "relist", "Asked for a relist"
        PAUSE = "pause", "Paused"
        RESUME = "resume", "Resumed"
        RECONCILE = "reconcile", "Asked for a run"
        SET_RATE_LIMIT = "set_rate_limit", "Set the rate limit"
        RESET_RATE_LIMIT = "reset_rate_limit", "Restored the rate limit"

    at = models.DateTimeField("when", auto_now_add=True)
    user = models.CharField("who", max_length=255)
    action = models.CharField(max_length=32, choices=Action.choices)
    controller = models.CharField(max_length=63)
    target = models.CharField(max_length=400)  # A source, namespace/name or a rate.
    reason = models.TextField(blank=True)

    class Meta:
        default_permissions = ()
        ordering = ["-id"]
        indexes = [models.Index(fields=["controller", "target"], name="operator_app_audit_target")]
        verbose_name_plural = "audit list"

    def __str__(self) -> str:
        return f"{self.user}: {self.action} {self.controller} {self.target}"


class LoginFailure(models.Model):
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
        ]


class Source(ConsoleModel):
    pass


class Object(ConsoleModel):
    pass
