from django.db import migrations, models


def empty_the_old_steps(apps, schema_editor):
    """The `advance` job that follows them asks the sequence for whatever they left undone."""
    jobs = apps.get_model("queue", "Job").objects.exclude(state="done")
    for job in jobs.filter(function__in=["trials.judge", "trials.attribute", "trials.mutate"]):
        job.function, job.arguments = "trials.work", {"trial_id": job.arguments["trial_id"], "steps": []}
        job.save(update_fields=["function", "arguments"])


class Migration(migrations.Migration):
    dependencies = [("trials", "0001_initial"), ("queue", "0001_initial")]

    operations = [
        migrations.AddField("verdict", "reason", models.TextField(blank=True, db_default="")),
        migrations.RunPython(empty_the_old_steps, migrations.RunPython.noop),
    ]
