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
