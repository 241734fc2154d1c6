from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("operator_app", "0006_webhooks"),
    ]

    operations = [
        migrations.CreateModel(
            name="RowRecord",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("controller", models.CharField(max_length=63)),
                ("model", models.CharField(max_length=255)),
                ("row_pk", models.TextField()),
                ("row_id", models.CharField(max_length=64, unique=True)),
                ("uid", models.CharField(db_index=True, max_length=64)),
                ("state", models.CharField(max_length=16)),
                ("namespace", models.CharField(blank=True, max_length=63)),
                ("key", models.TextField(blank=True)),
                ("address", models.TextField()),
                ("address_id", models.CharField(db_index=True, max_length=64)),
                ("wanted_id", models.CharField(blank=True, db_index=True, max_length=64)),
                ("problem", models.TextField(blank=True)),
                ("status", models.JSONField(null=True)),
                ("hold", models.CharField(blank=True, max_length=16)),
                ("vanished_at", models.FloatField(db_index=True, null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
    ]
