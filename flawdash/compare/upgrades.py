"""Rehearsing a candidate judge, promoting it, and rolling back. Callers check the user's role and corpus."""

from typing import cast

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from flawdash.compare.models import Promotion, Rehearsal
from flawdash.corpora.models import Corpus
from flawdash.judges.naming import restore_judge
from flawdash.judges.runs import spec_for
from flawdash.scans.models import Scan
from flawdash.scans.services import start_scan
from flawdash.trials.labels import label_sources
from flawdash.trials.models import Trial
from flawdash.trials.starting import start_trial
from scanner.model.errors import InputError
from scanner.trials.plan import Arm, ArmPipeline, Settings

TRIAL_SAMPLES = 200


@transaction.atomic
def rehearse(corpus: Corpus, judge: str, repeats: int = 0, user: User | None = None) -> Rehearsal:
    """Have `judge` scan what the corpus's last complete scan did. With `repeats`, also trial both judges on it.

    A model is sent nothing until someone has seen the estimate and given a budget.
    """
    current = corpus.scans.filter(ref=corpus.default_ref, rehearsal=False, tool="", complete=True).first()
    if current is None:
        raise InputError(f"{corpus.name} has no complete scan of {corpus.default_ref} to set a candidate against")
    candidate = start_scan(
        corpus,
        snapshot=current.snapshot,
        judge=judge,
        pipeline=current.pipeline,
        user=user,
        rehearsal=True,
        estimate_first=True,
    )
    # Only the judge may differ. No job can read the scan before this transaction ends.
    candidate.excludes, candidate.rules = current.excludes, current.rules
    candidate.save(update_fields=["excludes", "rules"])
    trial = _trial_of_both(current, candidate, repeats, user) if repeats else None
    return Rehearsal.objects.create(corpus=corpus, judge=judge, current=current, candidate=candidate, trial=trial)


@transaction.atomic
def promote(rehearsal: Rehearsal, user: User) -> Promotion:
    """Make the candidate the judge of the corpus's later scans."""
    corpus = Corpus.objects.select_for_update(no_key=True).get(pk=rehearsal.corpus_id)
    if not rehearsal.candidate.complete:
        raise InputError("the candidate's scan is not complete, so the rehearsal shows too little")
    spec = spec_for(rehearsal.judge)
    if spec.is_model and spec.identity != rehearsal.candidate.spec.identity:
        raise InputError(f"the settings of {rehearsal.judge} have changed since this rehearsal: rehearse it again")
    if corpus.judge == rehearsal.judge:
        raise InputError(f"{corpus.name} already uses {rehearsal.judge}")
    promotion = corpus.promotions.create(
        rehearsal=rehearsal, previous=corpus.judge, judge=rehearsal.judge, promoted_by=user
    )
    corpus.judge = rehearsal.judge
    corpus.save(update_fields=["judge"])
    return promotion


@transaction.atomic
def roll_back(promotion: Promotion, user: User) -> None:
    corpus = promotion.corpus = Corpus.objects.select_for_update(no_key=True).get(pk=promotion.corpus_id)
    if not promotion.in_force:
        raise InputError(f"the judge of {corpus.name} has changed since, so there is nothing to roll back")
    promotion.previous = restore_judge(promotion.previous)
    spec_for(promotion.previous)  # the first release kept nothing of a deleted judge
    corpus.judge = promotion.previous
    corpus.save(update_fields=["judge"])
    promotion.rolled_back_by, promotion.rolled_back_at = user, timezone.now()
    promotion.save(update_fields=["rolled_back_by", "rolled_back_at"])


def _trial_of_both(current: Scan, candidate: Scan, repeats: int, user: User | None) -> Trial:
    same_name = current.judge_name == candidate.judge_name
    judges = {
        current.judge_name: current.spec,
        candidate.judge_name + (" (candidate)" if same_name else ""): candidate.spec,
    }
    arms = tuple(Arm(name, cast(ArmPipeline, current.trial_pipeline)) for name in judges)
    corpus = current.corpus
    return start_trial(
        corpus,
        Settings(arms=arms, repeats=repeats, samples=TRIAL_SAMPLES),
        judges,
        labels="triage" if "triage" in label_sources(corpus) else None,
        hold=any(spec.is_model for spec in judges.values()),
        snapshot=current.snapshot,
        user=user,
        name=f"{' against '.join(judges)} on {corpus.name}",
        purpose=Trial.Purpose.REHEARSAL,
    )
