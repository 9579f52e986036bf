from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("scans", "0004_imports")]

    operations = [migrations.AddField("scan", "scope", models.CharField(default="all", max_length=8))]
