"""A trial as files: one self-contained HTML report, and its verdicts as CSV."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import cast

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe
from msgspec.structs import replace

from flawdash.trials.explain.links import Links
from flawdash.trials.models import Trial
from flawdash.trials.overview import report_context
from flawdash.trials.rows import read_rows
from scanner.formats.verdicts_csv import verdict_lines
from scanner.trials.figures import TrialReport
from scanner.trials.plan import Arm, ArmPipeline, Plan, Settings

_STYLES = ("css/theme.css", "css/layout.css", "css/components.css", "css/trials.css")
_SCRIPTS = ("js/theme.js", "plotly/plotly.min.js", "js/charts.js")
_LINES_PER_PIECE = 2000


def report_html(trial: Trial, report: TrialReport) -> str:
    assets = {"styles": [_inlined(name) for name in _STYLES], "scripts": [_inlined(name) for name in _SCRIPTS]}
    return render_to_string("trials/export.html", report_context(trial, report, Links()) | assets)


def verdicts_csv(trial: Trial, plan: Plan) -> Iterator[str]:
    if trial.imported:
        plan = replace(plan, settings=Settings(arms=(Arm(trial.name, cast(ArmPipeline, "")),)))
    rows = ((arm.index, row) for arm in trial.arms.all() for row in read_rows(arm.verdicts.all()))
    lines = verdict_lines(plan, rows)
    while piece := "".join(islice(lines, _LINES_PER_PIECE)):
        yield piece


def _inlined(name: str) -> SafeString:
    """One of our own static files, in a form that cannot end its element early."""
    text = Path(str(finders.find(name))).read_text(encoding="utf-8")
    return mark_safe(re.sub(r"<(?=/script|!--)", r"\\x3c", text, flags=re.IGNORECASE))
