from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Store",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(help_text="Names its Deployment and its host.", unique=True)),
                ("name", models.CharField(max_length=100)),
                ("replicas", models.PositiveSmallIntegerField(default=1)),
                ("state", models.JSONField(blank=True, default=dict, help_text="The operator writes this.")),
            ],
        ),
    ]
