"""A report's arms, in the order and under the names that a reader meets them."""

from collections.abc import Mapping

from msgspec import Struct

from flawdash.trials.names import PIPELINES
from scanner.context.layout import PIPELINES as SCAN_PIPELINES
from scanner.trials.figures import ArmReport, TrialReport


class Lineup(Struct, frozen=True):
    """An arm is named by its index in the report."""

    report: TrialReport
    names: Mapping[str, str] = {}  # that an admin gave the judges
    current: str = ""  # the name of the judge that the corpus's scans use

    @property
    def judges(self) -> list[str]:
        """The current one first."""
        judges = dict.fromkeys(arm.judge for arm in self.report.arms)
        return sorted(judges, key=lambda judge: self.names.get(judge, judge) != self.current)

    @property
    def lead(self) -> int:
        """The first judge's fullest pipeline, among those that a trial cut short has reached."""
        own = self.steps(self.judges[0])
        return ([index for index in own if self.report.arms[index].consistency] or own)[-1]

    @property
    def rivals(self) -> list[int]:
        """Each judge in the lead's pipeline. Empty in a trial of one judge."""
        arms = self.report.arms
        alike = [index for index in self.shown if arms[index].pipeline == arms[self.lead].pipeline]
        return alike if len(alike) > 1 else []

    @property
    def shown(self) -> list[int]:
        return [index for judge in self.judges for index in self.steps(judge)]

    def steps(self, judge: str) -> list[int]:
        """Its pipelines that a scan can use, the plainest first. The references count only where there is no other."""
        own = {arm.pipeline: index for index, arm in enumerate(self.report.arms) if arm.judge == judge}
        return [own[pipeline] for pipeline in SCAN_PIPELINES if pipeline in own] or list(own.values())

    def judge_name(self, index: int) -> str:
        judge = self.report.arms[index].judge
        return self.names.get(judge, judge)

    def is_current(self, index: int) -> bool:
        return self.judge_name(index) == self.current

    def name(self, index: int) -> str:
        """By what sets it apart from the others."""
        arms = self.report.arms
        if not arms[index].pipeline or (len(self.judges) > 1 and len({arm.pipeline for arm in arms}) == 1):
            return self.judge_name(index)
        return (
            with_setup(self.judge_name(index), arms[index].pipeline)
            if len(self.judges) > 1
            else setup_name(arms[index])
        )


def setup_name(arm: ArmReport) -> str:
    return PIPELINES[arm.pipeline].name


def with_setup(judge: str, pipeline: str) -> str:
    return f"{judge} with {setup_phrase(pipeline)}" if pipeline in PIPELINES else judge


def setup_phrase(pipeline: str) -> str:
    """Named alone, the vote would get the credit for the improvements before it."""
    return {"graph": "the flow summary", "vote": "all three improvements"}.get(
        pipeline, PIPELINES[pipeline].name.lower()
    )
