from django.db import models


class Store(models.Model):
    slug = models.SlugField(unique=True, help_text="Names its Deployment and its host.")
    name = models.CharField(max_length=100)
    replicas = models.PositiveSmallIntegerField(default=1)
    state = models.JSONField(default=dict, blank=True, help_text="The operator writes this.")

    def __str__(self) -> str:
        return self.name
