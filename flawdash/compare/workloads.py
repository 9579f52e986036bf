"""What a scan's verdicts took. As in a trial, each symbol bears the whole of the chunks that review it."""

from flawdash.scans.models import Scan
from flawdash.scans.recording import StoredResult, stored_results
from scanner.trials.plan import WHOLE_FILE
from scanner.trials.sides import Workload


def workloads_of(scan: Scan) -> tuple[dict[tuple[str, str], Workload], int]:
    """By path and symbol, and the tokens of the whole scan. An answer from the cache says nothing of either."""
    workloads: dict[tuple[str, str], Workload] = {}
    recalled, tokens = set(), 0
    for result in stored_results(scan):
        own = _workload(result)
        tokens += own.tokens
        for key in {(result.path, symbol) for symbol in (*result.symbols, WHOLE_FILE)}:
            before = workloads.get(key, Workload())
            workloads[key] = Workload(before.tokens + own.tokens, before.seconds + own.seconds)
            if any(answer.cached for answer in result.answers):
                recalled.add(key)
    return {key: workload for key, workload in workloads.items() if key not in recalled}, tokens


def _workload(result: StoredResult) -> Workload:
    """A scan from the command line has only what the model's server counted."""
    asked = [answer.usage for answer in result.answers if not answer.cached]
    tokens = sum(result.tokens or usage.tokens_in for usage in asked)
    return Workload(tokens, result.seconds or sum(usage.seconds for usage in asked))
