"""Judges under the names that an admin gave them. Trials and scans store a judge's settings, and not its name."""

from collections.abc import Mapping

from flawdash.judges.models import JudgeProfile
from flawdash.trials.explain.lineup import Lineup, with_setup
from flawdash.trials.models import Arm, Trial
from scanner.judges.spec import JudgeSpec
from scanner.trials.figures import TrialReport


class JudgeNames:
    def __init__(self) -> None:
        self._identities = {profile.label: profile.spec().checked().identity for profile in JudgeProfile.objects.all()}

    def of(self, stored: str, spec: JudgeSpec, current: str = "") -> str:
        """A judge that has since been deleted, or set to answer otherwise, keeps the name that was `stored`."""
        alike = [label for label, known in self._identities.items() if spec.is_model and known == spec.identity]
        return next((name for name in (stored, current, *alike) if name in alike), stored)

    def in_trial(self, trial: Trial) -> Mapping[str, str]:
        names = {key: self.of(key, spec, trial.corpus.judge) for key, spec in trial.specs().items()}
        return names if len(set(names.values())) == len(names) else {}

    def of_arm(self, arm: Arm) -> str:
        return with_setup(self.in_trial(arm.trial).get(arm.judge, arm.judge), arm.pipeline)

    def lineup(self, trial: Trial, report: TrialReport) -> Lineup:
        return Lineup(report, self.in_trial(trial), trial.corpus.judge)
