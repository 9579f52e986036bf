from contextlib import ExitStack

import pytest

from scanner.judges.client import RetryPolicy
from scanner.judges.model import ModelJudge
from tests.support.judge_server import PROVIDERS, JudgeServer, reads_code

QUICK_RETRIES = RetryPolicy(first_wait=0.001, longest_wait=0.002, longest_rate_limit_wait=0.002)


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture
def serve(provider, monkeypatch):
    """`judge, server = serve(script)`, in each protocol."""
    for name in PROVIDERS:
        monkeypatch.delenv(f"{name.upper()}_API_KEY", raising=False)
    with ExitStack() as stack:

        def start(script=reads_code, budget=None, cache=None, latency=0.0, **settings):
            server = stack.enter_context(JudgeServer(script, latency))
            judge = ModelJudge(server.spec(provider, **settings), budget, cache, retries=QUICK_RETRIES)
            return stack.enter_context(judge), server

        yield start
