"""How a scan is run."""

from msgspec import Struct

from scanner.context.layout import Layout, Pipeline
from scanner.context.scope import DEFAULT_SCOPE, Scope
from scanner.model.findings import Confidence

WHOLE = "whole"  # reported in place of a pipeline where nothing is cut into chunks


class ScanOptions(Struct, frozen=True):
    pipeline: Pipeline | None = None
    scope: Scope = DEFAULT_SCOPE  # what a model is shown
    layout: Layout = Layout()
    jobs: int = 1
    concurrency: int = 8
    honour_suppressions: bool = True
    confidence: Confidence = "medium"  # the least that is reported


def pipeline_for(judge_name: str, asked: Pipeline | None) -> Pipeline | None:
    """The built-in judge needs no chunks, so it gets them only when a pipeline is asked for."""
    return asked or (None if judge_name == "builtin" else "vote")
