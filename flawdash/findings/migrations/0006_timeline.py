import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corpora", "0003_uploads"),
        ("findings", "0005_confidence"),
        ("scans", "0002_judging"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Deadlines",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("critical", models.PositiveSmallIntegerField(blank=True, default=7, null=True)),
                ("high", models.PositiveSmallIntegerField(blank=True, default=30, null=True)),
                ("medium", models.PositiveSmallIntegerField(blank=True, default=90, null=True)),
                ("low", models.PositiveSmallIntegerField(blank=True, default=180, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Period",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("opened_at", models.DateTimeField(db_index=True)),
                (
                    "beginning",
                    models.CharField(
                        choices=[("new", "New"), ("returned", "Returned"), ("reopened", "Reopened")], max_length=10
                    ),
                ),
                ("closed_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "ending",
                    models.CharField(
                        choices=[("fixed", "Fixed"), ("dismissed", "Dismissed")], default="", max_length=10
                    ),
                ),
            ],
        ),
        migrations.RemoveIndex(
            model_name="finding",
            name="finding_counts",
        ),
        migrations.AddField(
            model_name="finding",
            name="decided_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="finding",
            name="decided_by",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="finding",
            name="opened_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="finding",
            name="override",
            field=models.CharField(default="", max_length=10),
        ),
        migrations.AddField(
            model_name="finding",
            name="override_reason",
            field=models.TextField(default=""),
        ),
        migrations.AlterField(
            model_name="finding",
            name="state",
            field=models.CharField(
                choices=[
                    ("new", "New"),
                    ("unchanged", "Unchanged"),
                    ("vanished", "Gone, evidence unchanged"),
                    ("fixed", "Fixed"),
                    ("closed", "Closed, no longer scanned"),
                    ("branch", "Only on another ref"),
                    ("merged", "Merged from another ref"),
                ],
                default="new",
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="triageevent",
            name="action",
            field=models.CharField(
                choices=[
                    ("decided", "Decided"),
                    ("pinned", "Pinned"),
                    ("assigned", "Assigned"),
                    ("rated", "Rated"),
                    ("commented", "Commented"),
                    ("ticketed", "Ticketed"),
                    ("reopened", "Reopened"),
                    ("undone", "Undone"),
                ],
                max_length=12,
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
                    "opened_at",
                ],
                name="finding_counts",
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(condition=models.Q(("unchecked__gt", "")), fields=["corpus"], name="finding_unchecked"),
        ),
        migrations.AddIndex(
            model_name="occurrence",
            index=models.Index(condition=models.Q(("worse__gt", "")), fields=["scan"], name="occurrence_worse"),
        ),
        migrations.AddField(
            model_name="period",
            name="corpus",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="corpora.corpus"),
        ),
        migrations.AddField(
            model_name="period",
            name="finding",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="periods", to="findings.finding"
            ),
        ),
    ]
