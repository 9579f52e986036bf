"""From a spec to a judge. A model's code is imported only when one is asked for."""

from collections.abc import Iterator
from contextlib import contextmanager

from scanner.judges.budget import Budget
from scanner.judges.cache import VerdictCache
from scanner.judges.protocol import Judge
from scanner.judges.spec import JudgeSpec
from scanner.program.rulebook import Rules

__all__ = ["JudgeSpec", "make_judge", "opened_judge"]


def make_judge(spec: JudgeSpec, rules: Rules, budget: Budget | None = None, cache: VerdictCache | None = None) -> Judge:
    spec = spec.checked()
    if spec.is_model:
        from scanner.judges.model import ModelJudge

        return ModelJudge(spec, budget, cache)
    from scanner.judges.builtin import BuiltinJudge

    return BuiltinJudge(rules, local=True) if spec.name == "builtin/local" else BuiltinJudge(rules)


@contextmanager
def opened_judge(
    spec: JudgeSpec, rules: Rules, budget: Budget | None = None, cache: VerdictCache | None = None
) -> Iterator[Judge]:
    """A judge that, once the block is left, sends nothing more and keeps no thread waiting."""
    if not spec.is_model:
        yield make_judge(spec, rules)
        return
    from scanner.judges.model import ModelJudge

    with ModelJudge(spec.checked(), budget, cache) as judge:
        yield judge
