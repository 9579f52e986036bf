from django.conf import settings
from django.db import migrations, models


def rank_as_medium_confidence(apps, schema_editor):
    """Confidence takes the tens of a priority, and the digits above the ones move up."""
    priority = models.F("priority")
    apps.get_model("findings", "Finding").objects.update(priority=priority / 10 * 100 + 10 + priority % 10)


class Migration(migrations.Migration):
    dependencies = [
        ("corpora", "0003_uploads"),
        ("findings", "0004_variants"),
        ("scans", "0002_judging"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="finding",
            name="finding_list",
        ),
        migrations.RemoveIndex(
            model_name="finding",
            name="finding_counts",
        ),
        migrations.AddField(
            model_name="finding",
            name="confidence",
            field=models.CharField(default="medium", max_length=6),
        ),
        migrations.AddField(
            model_name="occurrence",
            name="confidence",
            field=models.CharField(default="medium", max_length=6),
        ),
        migrations.AddField(
            model_name="scantally",
            name="leads",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="finding",
            name="kind",
            field=models.CharField(
                choices=[
                    ("active", "Active"),
                    ("contested", "Contested"),
                    ("suppressed", "Suppressed in code"),
                    ("lead", "Low confidence"),
                ],
                default="active",
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="occurrence",
            name="kind",
            field=models.CharField(
                choices=[
                    ("active", "Active"),
                    ("contested", "Contested"),
                    ("suppressed", "Suppressed in code"),
                    ("lead", "Low confidence"),
                ],
                max_length=12,
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                fields=[
                    "kind",
                    "priority",
                    "id",
                    "decision",
                    "accepted_until",
                    "corpus",
                    "state",
                    "severity",
                    "family",
                    "cwe",
                    "owner",
                    "reported_in",
                    "confidence",
                ],
                name="finding_list",
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                fields=[
                    "kind",
                    "decision",
                    "accepted_until",
                    "corpus",
                    "state",
                    "severity",
                    "family",
                    "cwe",
                    "owner",
                    "reported_in",
                    "confidence",
                    "priority",
                ],
                name="finding_counts",
            ),
        ),
        migrations.RunPython(rank_as_medium_confidence),
    ]
