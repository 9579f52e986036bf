"""What a trial's page and its exported report show. It reads the stored report and a few tallies, never a verdict."""

from pathlib import PurePosixPath
from typing import Any

from flawdash.charts.latency import stage_table
from flawdash.trials.charts.causes import causes_chart
from flawdash.trials.charts.consistency import interval_chart
from flawdash.trials.charts.strip import strip_chart
from flawdash.trials.charts.time import time_chart
from flawdash.trials.explain import method, scorecards
from flawdash.trials.explain.lineup import setup_phrase
from flawdash.trials.explain.links import Links
from flawdash.trials.explain.summary import advice_on_rivals, how_it_was_measured, summary
from flawdash.trials.imported import runs_of
from flawdash.trials.judge_names import JudgeNames
from flawdash.trials.models import Tally, Trial
from scanner.context.layout import Layout
from scanner.trials import verdicts
from scanner.trials.figures import TrialReport

_MOST_UNMATCHED = 50
_STRIP_ROWS = 20
_LEAST_STRIP_ROWS = 8  # steady samples fill it up to this, for contrast


def report_context(trial: Trial, report: TrialReport, links: Links) -> dict[str, Any]:
    lineup = JudgeNames().lineup(trial, report)
    arms = [lineup.name(index) for index in range(len(report.arms))]
    charts = [
        causes_chart(lineup, links),
        time_chart(lineup),
        interval_chart(lineup, links),
        strip_chart(_strip_rows(trial, arms), links, trial.imported),
    ]
    usual = Layout().budget_tokens
    budget = usual if trial.imported else trial.settings().layout.budget_tokens
    return {
        "own_budget": budget if budget != usual else None,
        "usual_budget": usual,
        "trial": trial,
        "report": report,
        "summary": summary(lineup),
        "advice": advice_on_rivals(lineup),
        "how": how_it_was_measured(lineup),
        "headline": scorecards.headline_figures(lineup, links),
        "setup": "" if trial.imported else setup_phrase(report.arms[lineup.lead].pipeline),
        "head_to_head": scorecards.head_to_head(lineup, links),
        "improvements": {
            lineup.names.get(judge, judge): card
            for judge in lineup.judges
            if (card := scorecards.improvements(lineup, judge, links))
        },
        "families": scorecards.families(lineup, links),
        "charts": {chart.key: chart for chart in charts},
        "intervals": method.intervals(lineup, links),
        "tests": method.paired_tests(lineup),
        "standings": method.standings(lineup, links),
        "spending": method.spending(lineup),
        "stages": stage_table("Setup", {name: arm.seconds for name, arm in zip(arms, report.arms, strict=True)}),
        "mutations": method.mutations(lineup),
        "unmatched": report.unmatched_labels[:_MOST_UNMATCHED],
        "runs": runs_of(trial) if trial.imported else (),
    }


def _strip_rows(trial: Trial, arms: list[str]) -> list[tuple[str, verdicts.Tally]]:
    order = "-disagreement", "-errors", "-arm_id", "-severity_rank", "sample_id"
    ranked = (
        Tally.objects.filter(arm__trial=trial)
        .order_by(*order)
        .values_list("pk", "disagreement", "errors")[:_STRIP_ROWS]
    )
    ids = [pk for place, (pk, *unsteady) in enumerate(ranked) if any(unsteady) or place < _LEAST_STRIP_ROWS]
    rows = Tally.objects.select_related("sample").in_bulk(ids)
    tallies = [(rows[pk].sample, rows[pk].value()) for pk in ids]
    if trial.imported:  # their symbols are rule names, which are long and alike
        return [(f"{PurePosixPath(s.path).name}:{s.line} {s.family}", tally) for s, tally in tallies]
    return [
        (
            f"{PurePosixPath(sample.path).name} {sample.symbol}" + (f" · {arms[tally.arm]}" if len(arms) > 1 else ""),
            tally,
        )
        for sample, tally in tallies
    ]
