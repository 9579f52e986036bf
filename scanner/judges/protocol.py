"""What every judge offers."""

from typing import Protocol

from scanner.context.presentation import Presentation
from scanner.model.results import Answer, Usage


class JudgeStopped(Exception):
    """No further request can succeed or is allowed: a bad key, an unknown model, an empty quota, a spent budget."""

    def __init__(self, cause: str, *, misconfigured: bool = False) -> None:
        super().__init__(cause)
        self.misconfigured = misconfigured
        self.usage = Usage()  # paid for the answer that it broke off


class Judge(Protocol):
    @property
    def name(self) -> str:
        """`builtin`, `openai/MODEL` or `anthropic/MODEL`."""

    @property
    def identity(self) -> str:
        """A hash of everything besides the presentation that decides an answer: model, endpoint, settings, rules."""

    @property
    def deterministic(self) -> bool:
        """Whether an answer may be reused for an identical presentation within a trial."""

    def judge(self, presentation: Presentation, ballot: int = 0) -> Answer:
        """Answer, from any thread. A fault becomes the answer's outcome; only `JudgeStopped` is raised."""


class Unasked:
    """Stands for any model where only its prompts are wanted."""

    name = identity = "no model"
    deterministic = False

    def judge(self, presentation: Presentation, ballot: int = 0) -> Answer:
        raise JudgeStopped("no model is named", misconfigured=True)
