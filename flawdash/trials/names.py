"""What pages and the terminal call pipelines, protocols, standings and causes, and how each is explained."""

from typing import NamedTuple

from scanner.trials.figures import Standing
from scanner.trials.steps import Cause


class Term(NamedTuple):
    name: str
    meaning: str


PIPELINES = {
    "baseline": Term("Fixed-length chunks", "Files are cut every so many lines"),
    "wide": Term("Large fixed chunks", "As large as the flow summary's, to tell structure from size"),
    "anchor": Term("Whole functions", "Cut at functions, with the definitions that they use"),
    "graph": Term("Flow summary", "Each chunk says who calls it and where its data comes from"),
    "vote": Term("Majority vote", "Serious flaws are judged three times"),
    "ceiling": Term("Unlimited context", "The flow summary with no limit on size"),
}
PROTOCOLS = {
    "drift": Term("Drift", "with unrelated edits in between, as in a normal week"),
    "replay": Term("Replay", "with nothing changed in between"),
    "stress": Term("Stress", "with the code cut elsewhere, less room for context, and in another order"),
}
CAUSES: dict[Cause, Term] = {
    "boundary": Term("Chunk boundary", "a cut fell between two parts of the evidence"),
    "truncation": Term("Truncated context", "code that mattered did not fit"),
    "order": Term("Order", "the same code came in another order"),
    "sampling": Term("Sampling", "the model gave two answers to the same question"),
    "interaction": Term("Two causes together", "it took two changes at once, such as another cut and less room"),
    "unexplained": Term("Unexplained", "the experiment found no cause"),
}
STANDINGS: dict[Standing, str] = {
    "unstable": "Unstable",
    "stable_right": "Stable, right",
    "stable_wrong": "Stable, wrong",
    "stable_unlabelled": "Stable, no label",
    "unjudged": "No verdict",
}
PARTS = {"presence": "flaw or no flaw", "cwe": "CWE", "severity": "severity"}
KINDS = {"flawed": "labelled flawed", "safe": "labelled safe", "candidate": "no label", "control": "clean control"}
