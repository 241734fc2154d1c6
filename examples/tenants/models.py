from django.db import models


class Tenant(models.Model):
    class Plan(models.TextChoices):
        FREE = "free"
        TEAM = "team"
        ENTERPRISE = "enterprise"

    slug = models.SlugField(unique=True, help_text="What a Workspace names in spec.tenant.")
    name = models.CharField(max_length=100)
    plan = models.CharField(max_length=20, choices=Plan, default=Plan.FREE)
    suspended = models.BooleanField(default=False, help_text="A suspended tenant can start no pods.")

    def __str__(self) -> str:
        return self.name
