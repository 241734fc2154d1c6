from django.db import models


class Store(models.Model):
    slug = models.SlugField(unique=True)
    text = models.TextField()
    state = models.JSONField(default=dict)

    def __str__(self) -> str:
        return self.slug
