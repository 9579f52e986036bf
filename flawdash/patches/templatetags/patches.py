from django import template

from flawdash.findings.models import Finding, Occurrence
from flawdash.judges.models import JudgeProfile
from flawdash.patches.jobs import can_be_patched
from flawdash.patches.models import Patch
from scanner.judges.estimate import describe_cost

register = template.Library()
register.filter("cost", describe_cost)


@register.simple_tag
def latest_patch(finding: Finding) -> Patch | None:
    return finding.patches.select_related("run", "judge_run", "occurrence__scan", "created_by").order_by("pk").last()


@register.simple_tag
def patch_writers(occurrence: Occurrence) -> list[JudgeProfile]:
    return list(JudgeProfile.objects.all()) if can_be_patched(occurrence) else []
