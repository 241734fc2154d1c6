from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    operations = [
        migrations.CreateModel(
            name="Tenant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(help_text="What a Workspace names in spec.tenant.", unique=True)),
                ("name", models.CharField(max_length=100)),
                (
                    "plan",
                    models.CharField(
                        choices=[("free", "Free"), ("team", "Team"), ("enterprise", "Enterprise")],
                        default="free",
                        max_length=20,
                    ),
                ),
                ("suspended", models.BooleanField(default=False, help_text="A suspended tenant can start no pods.")),
            ],
        ),
    ]
