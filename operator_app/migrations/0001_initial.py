import uuid

from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Object",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
            ],
            options={
                "abstract": False,
                "managed": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Overview",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
            ],
            options={
                "verbose_name": "operator",
                "verbose_name_plural": "overview",
                "permissions": [
                    ("view_operator", "Can see controllers, sources, objects, metrics and the audit list"),
                    ("switch_source", "Can switch sources off and on"),
                    ("relist_source", "Can relist sources"),
                    ("pause_object", "Can pause and resume objects"),
                    ("reconcile_object", "Can reconcile objects now"),
                    ("change_rate_limit", "Can override rate limits"),
                    ("push_inbound", "Can push values to inbound sources"),
                ],
                "abstract": False,
                "managed": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
            ],
            options={
                "abstract": False,
                "managed": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Installation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("identity", models.UUIDField(default=uuid.uuid4)),
                ("version", models.BigIntegerField(default=0)),
                ("first_epoch", models.CharField(blank=True, max_length=32)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="LoginFailure",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("client", models.CharField(db_index=True, max_length=64)),
                ("at", models.DateTimeField(db_index=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(auto_now_add=True, verbose_name="when")),
                ("user", models.CharField(max_length=255, verbose_name="who")),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("switch_off", "Switched off"),
                            ("switch_on", "Switched on"),
                            ("relist", "Asked for a relist"),
                            ("pause", "Paused"),
                            ("resume", "Resumed"),
                            ("reconcile", "Asked for a run"),
                            ("set_rate_limit", "Set the rate limit"),
                            ("reset_rate_limit", "Restored the rate limit"),
                        ],
                        max_length=32,
                    ),
                ),
                ("controller", models.CharField(max_length=63)),
                ("target", models.CharField(max_length=400)),
                ("reason", models.TextField(blank=True)),
            ],
            options={
                "verbose_name_plural": "audit list",
                "ordering": ["-id"],
                "default_permissions": (),
                "indexes": [models.Index(fields=["controller", "target"], name="operator_app_audit_target")],
            },
        ),
        migrations.CreateModel(
            name="InboundValue",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.CharField(max_length=63)),
                ("key", models.CharField(max_length=255)),
                ("value", models.TextField(blank=True)),
                ("version", models.BigIntegerField(db_index=True)),
            ],
            options={
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("source", "key"), name="operator_app_one_value")],
            },
        ),
        migrations.CreateModel(
            name="Pause",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("controller", models.CharField(max_length=63)),
                ("reason", models.TextField(blank=True)),
                ("decided_by", models.CharField(max_length=255)),
                ("decided_at", models.DateTimeField(auto_now=True)),
                ("key", models.CharField(max_length=400)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("controller", "key"), name="operator_app_one_pause")],
            },
        ),
        migrations.CreateModel(
            name="RateLimit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("controller", models.CharField(max_length=63)),
                ("reason", models.TextField(blank=True)),
                ("decided_by", models.CharField(max_length=255)),
                ("decided_at", models.DateTimeField(auto_now=True)),
                ("burst", models.PositiveIntegerField()),
                ("per_second", models.FloatField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("controller",), name="operator_app_one_rate_limit")],
            },
        ),
        migrations.CreateModel(
            name="SourceSwitch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("controller", models.CharField(max_length=63)),
                ("reason", models.TextField(blank=True)),
                ("decided_by", models.CharField(max_length=255)),
                ("decided_at", models.DateTimeField(auto_now=True)),
                ("source", models.CharField(max_length=400)),
                ("enabled", models.BooleanField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("controller", "source"), name="operator_app_one_switch")
                ],
            },
        ),
    ]
