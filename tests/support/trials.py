"""Scripted judges, and short ways to run a trial or make up its tallies."""

import random
import threading

from flawdash.trials.explain.caveats import with_caveats
from scanner.judges.builtin import BuiltinJudge
from scanner.judges.protocol import JudgeStopped
from scanner.model.findings import Claim
from scanner.model.results import Answer, Usage
from scanner.scan.inputs import load_rules
from scanner.scan.loading import load_workspace
from scanner.trials.engine import Engine
from scanner.trials.plan import Arm, Label, Labels, Settings
from scanner.trials.report import build_report
from scanner.trials.runner import run_trial
from scanner.trials.sampling import plan_trial
from scanner.trials.verdicts import CLEAN, Row, Verdict, tally
from tests.support.shop import snapshot_from

FLAW = Verdict(89, "high")
VERDICTS = {".": CLEAN, "a": FLAW, "b": Verdict(89, "low"), "c": Verdict(78, "high")}


class ScriptedJudge:
    """Stands for a model: it flags the first `execute` under review when `sees(presentation)`, bar noise."""

    name = identity = "scripted"
    deterministic = False

    def __init__(self, sees=lambda presentation: True, noise=0.0, seed=0, most_calls=None, failing=0.0):
        self.sees, self.noise, self.most_calls, self.failing = sees, noise, most_calls, failing
        self.calls = 0
        self._random = random.Random(seed)
        self._lock = threading.Lock()

    def judge(self, presentation, ballot=0):
        with self._lock:
            if self.calls == self.most_calls:
                raise JudgeStopped("the budget is spent")
            self.calls += 1
            wrong, fails = self._random.random() < self.noise, self._random.random() < self.failing
        if fails:
            return Answer("failed", usage=Usage(1))
        rows = [row for section in presentation.sections if section.role == "review" for row in section.rows()]
        sinks = [site for site, text in rows if "execute(" in text]
        flags = bool(sinks and self.sees(presentation)) != wrong
        claims = (Claim((sinks or [rows[-1][0]])[0], 89, "high", "It builds a query."),) if flags else ()
        return Answer("judged", claims, usage=Usage(1, presentation.tokens, 10))


def engine_for(files, judge=None, pipelines=("graph",), labels=None, concurrency=1, **settings):
    snapshot, rules = snapshot_from(files), load_rules()
    workspace, _ = load_workspace(snapshot, rules)
    judge = judge or BuiltinJudge(rules)
    chosen = Settings(arms=tuple(Arm(judge.name, pipeline) for pipeline in pipelines), **settings)
    plan = plan_trial(snapshot, workspace, chosen, labels)
    return Engine(plan, snapshot, workspace, {judge.name: judge}, concurrency)


def report_of(engine, prices=None, **options):
    results, stop = run_trial(engine, **options)
    arms = engine.plan.settings.arms
    deterministic = {arms[index].judge for index, judge in engine.judges.items() if judge.deterministic}
    return with_caveats(build_report(engine.plan, results, deterministic, prices, str(stop or "")), engine.plan)


def query_files(count, gap=0, safe=0):
    """Files of one view each, with their labels: `count` that build a query, then `safe` ones that do not.

    `gap` blank lines lie between the source and the sink. The helper is too long for a squeezed budget.
    """
    files, labels = {}, []
    for number in range(count + safe):
        last = 'cursor.execute("SELECT " + tidy(term))' if number < count else "return tidy(term)"
        files[f"view_{number}.py"] = (
            f"def tidy(text):\n    return text.strip({'- ' * 600!r})\n\n\n"
            "def search(cursor):\n    from flask import request\n    term = request.args['q']\n"
            + "\n" * gap
            + f"    {last}\n"
        )
        labels.append(Label(path=f"view_{number}.py", symbol="search", cwe=89, flawed=number < count))
    return files, Labels(tuple(labels))


def tally_from(strip, arm=0, sample=0):
    """A tally from a mark for each repeat: `.` is clean, `!` a failed call, and a letter one of VERDICTS."""
    rows = [
        Row(sample, repeat, "failed" if mark == "!" else "judged", verdict.cwe, verdict.severity, verdict.flagged, "0")
        for repeat, mark in enumerate(strip)
        for verdict in [VERDICTS.get(mark, CLEAN)]
    ]
    return tally(arm, sample, rows)
