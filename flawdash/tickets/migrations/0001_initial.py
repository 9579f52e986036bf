import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("corpora", "0005_codeowners"),
        ("findings", "0008_imports"),
        ("queue", "0001_initial"),
        ("scans", "0004_imports"),
    ]

    operations = [
        migrations.CreateModel(
            name="Tracker",
            fields=[
                (
                    "corpus",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="tracker",
                        serialize=False,
                        to="corpora.corpus",
                    ),
                ),
                (
                    "service",
                    models.CharField(
                        choices=[("github", "GitHub"), ("jira", "Jira Cloud")], default="github", max_length=10
                    ),
                ),
                ("address", models.CharField(blank=True, max_length=500)),
                ("project", models.CharField(max_length=200)),
                ("key_variable", models.CharField(max_length=100)),
                ("account", models.EmailField(blank=True, max_length=254)),
                ("issue_type", models.CharField(blank=True, default="Bug", max_length=100)),
                ("allow_public", models.BooleanField(default=False)),
                ("paused_until", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "run",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="queue.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Ticket",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("project", models.CharField(max_length=200)),
                ("marker", models.UUIDField(default=uuid.uuid4)),
                ("site", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("key", models.CharField(default="", max_length=200)),
                ("url", models.TextField(default="")),
                ("state", models.CharField(default="", max_length=100)),
                ("sent_at", models.DateTimeField(null=True)),
                ("due_at", models.DateTimeField(db_index=True, null=True)),
                ("problem", models.TextField(default="")),
                ("failures", models.PositiveIntegerField(default=0)),
                (
                    "finding",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="ticket", to="findings.finding"
                    ),
                ),
                (
                    "fixed_in",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="scans.scan"
                    ),
                ),
                (
                    "tracker",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="tickets",
                        to="tickets.tracker",
                    ),
                ),
            ],
        ),
    ]
