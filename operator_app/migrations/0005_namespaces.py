from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("operator_app", "0004_write_holds"),
    ]

    operations = [
        migrations.AlterField(
            model_name="auditentry",
            name="action",
            field=models.CharField(
                choices=[
                    ("switch_off", "Switched off"),
                    ("switch_on", "Switched on"),
                    ("hold_writes", "Held writes"),
                    ("allow_writes", "Allowed writes"),
                    ("add_namespace", "Added a namespace"),
                    ("namespace_off", "Switched a namespace off"),
                    ("reset_namespace", "Reset a namespace"),
                    ("forget_namespace", "Forgot a namespace"),
                    ("relist", "Asked for a relist"),
                    ("pause", "Paused"),
                    ("resume", "Resumed"),
                    ("reconcile", "Asked for a run"),
                    ("set_rate_limit", "Set the rate limit"),
                    ("reset_rate_limit", "Restored the rate limit"),
                    ("approve_prunes", "Approved held prunes"),
                    ("promote", "Promoted a rollout"),
                    ("abort", "Aborted a rollout"),
                ],
                max_length=32,
            ),
        ),
        migrations.CreateModel(
            name="NamespaceSwitch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("controller", models.CharField(max_length=63)),
                ("reason", models.TextField(blank=True)),
                ("decided_by", models.CharField(max_length=255)),
                ("decided_at", models.DateTimeField(auto_now=True)),
                ("namespace", models.CharField(max_length=63)),
                ("enabled", models.BooleanField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("controller", "namespace"), name="operator_app_one_namespace_switch"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="RememberedNamespace",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("controller", models.CharField(max_length=63)),
                ("namespace", models.CharField(blank=True, max_length=63)),
                ("level", models.PositiveSmallIntegerField()),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("controller", "namespace"), name="operator_app_one_namespace")
                ],
            },
        ),
    ]
