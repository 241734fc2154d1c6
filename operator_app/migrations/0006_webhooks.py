from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("operator_app", "0005_namespaces"),
    ]

    operations = [
        migrations.CreateModel(
            name="WebhookMode",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reason", models.TextField(blank=True)),
                ("decided_by", models.CharField(max_length=255)),
                ("decided_at", models.DateTimeField(auto_now=True)),
                ("name", models.CharField(max_length=63, unique=True)),
                ("mode", models.CharField(max_length=16)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.AlterModelOptions(
            name="overview",
            options={
                "default_permissions": (),
                "managed": False,
                "permissions": [
                    ("view_operator", "Can see controllers, sources, objects, metrics and the audit list"),
                    ("switch_source", "Can switch sources off and on"),
                    ("relist_source", "Can relist sources"),
                    ("pause_object", "Can pause and resume objects"),
                    ("reconcile_object", "Can reconcile objects now"),
                    ("change_rate_limit", "Can override rate limits"),
                    ("push_inbound", "Can push values to inbound sources"),
                    ("approve_prunes", "Can approve held prunes"),
                    ("control_rollout", "Can promote and abort rollouts"),
                    ("switch_webhook", "Can set webhooks to enforce, warn only or off"),
                ],
                "verbose_name": "operator",
                "verbose_name_plural": "overview",
            },
        ),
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
                    ("webhook_enforce", "Enforced a webhook"),
                    ("webhook_warn", "Set a webhook to warn only"),
                    ("webhook_off", "Switched a webhook off"),
                ],
                max_length=32,
            ),
        ),
    ]
