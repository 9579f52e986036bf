"""Renaming, deleting and restoring a judge, so that whatever names it keeps working.

A model lists the columns that hold a judge's label in `JUDGE_COLUMNS`.
"""

from django.apps import apps
from django.db import transaction

from flawdash.corpora.models import Corpus
from flawdash.judges.models import LABEL_LENGTH, JudgeProfile
from scanner.model.errors import InputError


def follow_rename(old: str, new: str) -> None:
    for model in apps.get_models():
        for column in getattr(model, "JUDGE_COLUMNS", ()):
            model._default_manager.filter(**{column: old}).update(**{column: new})


@transaction.atomic
def delete_judge(profile: JudgeProfile) -> None:
    """Its settings stay, out of sight and under another label, for a roll back to return to."""
    if users := list(Corpus.objects.filter(judge=profile.label).values_list("name", flat=True)):
        raise InputError(f"{profile.label} scans {', '.join(users)}. Choose another judge in the settings there first")
    mark = f" (deleted judge {profile.pk})"
    profile.deleted_label, profile.test_run = profile.label, None
    _relabel(profile, profile.label[: LABEL_LENGTH - len(mark)] + mark)


@transaction.atomic
def restore_judge(label: str) -> str:
    """Bring the judge back if it was deleted. Returns its label, which is its old one unless that is taken."""
    profile = JudgeProfile.with_deleted.filter(label=label).exclude(deleted_label="").first()
    if profile is None:
        return label
    wanted, profile.deleted_label = profile.deleted_label, ""
    taken = JudgeProfile.with_deleted.filter(label__iexact=wanted).exists()
    _relabel(profile, label.replace("(deleted judge", "(earlier judge") if taken else wanted)
    return profile.label


def _relabel(profile: JudgeProfile, label: str) -> None:
    follow_rename(profile.label, label)
    profile.label = label
    profile.save()
