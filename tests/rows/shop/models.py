import uuid

from django.db import models


class Shop(models.Model):
    text = models.TextField(blank=True)
    code = models.TextField(blank=True)  # Its runs execute this.
    state = models.JSONField(default=dict, blank=True)
    saved_at = models.DateTimeField(auto_now=True, null=True)

    class Meta:
        abstract = True

    def __str__(self):
        return self.text


class Store(Shop):
    slug = models.TextField(null=True)  # noqa: DJ001 (a key can be null)
    place = models.TextField(blank=True)  # Its namespace, if that is not the rig's.
    is_open = models.BooleanField(default=True)


class Outlet(Store):
    class Meta:
        proxy = True


class Counter(Shop):
    pass


class Kiosk(Shop):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)


class Stall(Shop):
    id = models.CharField(primary_key=True, max_length=300)
