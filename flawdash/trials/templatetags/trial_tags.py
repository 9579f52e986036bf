"""Tags for tallies and trials, with `{% load trial_tags %}`."""

from typing import Any

from django import template
from django.utils.safestring import SafeString

from flawdash.findings.models import Finding
from flawdash.trials import names
from flawdash.trials.distribution import Distribution, of_counts, of_tallies
from flawdash.trials.judge_names import JudgeNames
from flawdash.trials.models import Arm, Tally, Trial
from flawdash.trials.unstable import FINDING_CAUSES, finding_cause
from flawdash.ui.templatetags.ui import badge, severity
from scanner.model.findings import SEVERITIES
from scanner.model.printable import printable_line
from scanner.trials.verdicts import Count

register = template.Library()

_STATUS_TONES = {"done": "good", "failed": "bad", "stopped": "warn", "cancelled": "warn"}
_STANDING_TONES = {"unstable": "warn", "stable_right": "good", "stable_wrong": "bad"}
_CAUSES = {cause: term.name for cause, term in names.CAUSES.items()}
_NAMES = {key: name for group in (names.STANDINGS, _CAUSES, names.KINDS) for key, name in group.items()}


@register.filter
def in_words(key: str) -> str:
    """A standing, a cause or a sample's kind."""
    return _NAMES.get(key, key)


@register.filter
def verdicts(given: Tally | tuple[Count, ...]) -> Distribution:
    return of_tallies(given.value()) if isinstance(given, Tally) else of_counts(given)


@register.filter
def why_unstable(finding: Finding) -> str:
    return FINDING_CAUSES[finding_cause(finding.state, finding.last_report.reported.dispute)]


@register.simple_tag(takes_context=True)
def setup(context: template.Context, arm: Arm) -> str:
    """Its judge, under the name that an admin gave, and its pipeline."""
    page: dict[Any, Any] = context.render_context.dicts[0]  # one look-up for a whole list
    if "judge_names" not in page:
        page["judge_names"] = JudgeNames()
    return printable_line(page["judge_names"].of_arm(arm))


@register.simple_tag
def trial_status(trial: Trial) -> SafeString:
    return badge(trial.status.capitalize(), _STATUS_TONES.get(trial.status, "info"))


@register.simple_tag
def standing(tally: Tally) -> SafeString:
    return badge(in_words(tally.standing), _STANDING_TONES.get(tally.standing, "neutral"))


@register.simple_tag
def ranked_severity(rank: int) -> str:
    return severity(SEVERITIES[rank]) if rank >= 0 else ""
