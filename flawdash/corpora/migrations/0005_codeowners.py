import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corpora", "0004_imports"),
    ]

    operations = [
        migrations.CreateModel(
            name="CodeOwners",
            fields=[
                (
                    "corpus",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="corpora.corpus",
                    ),
                ),
                ("service", models.CharField(max_length=10)),
                ("text", models.TextField()),
            ],
        ),
    ]
