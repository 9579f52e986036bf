import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from scanner.judges.budget import Limits, LocalBudget
from scanner.judges.estimate import estimate_requests, require_limit
from scanner.judges.protocol import JudgeStopped
from scanner.judges.spec import JudgeSpec
from scanner.judges.vote import decide
from scanner.model.errors import InputError
from tests.support.judge_server import CLEAN, Fault, Reply, always, flaky
from tests.support.presentations import numbered, presenting

PRICES = {"price_in": 10.0, "price_out": 100.0, "max_tokens": 500}


def exhaust(judge):
    def ask(shown):
        with suppress(JudgeStopped):
            decide(judge, shown, vote=True, static_claims=())

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(ask, numbered(40)))


@pytest.mark.parametrize("most", [0, 1, 25])
def test_votes_retries_and_requests_in_flight_all_count(serve, most):
    budget = LocalBudget(Limits(max_requests=most))
    judge, server = serve(flaky(), budget, latency=0.005)
    exhaust(judge)
    assert len(server.requests) == budget.usage.requests == most


def test_the_cost_is_never_exceeded_though_every_reply_is_as_dear_as_can_be(serve):
    def dearest(request):
        return Reply(CLEAN.text, tokens_in=len(request.prompt.encode()), tokens_out=500)

    budget = LocalBudget(Limits(max_cost=1.0))
    judge, server = serve(dearest, budget, latency=0.005, **PRICES)
    exhaust(judge)
    assert 0.85 < server.spec(**PRICES).cost(budget.usage) <= 1.0


def test_cheap_replies_free_what_was_set_aside(serve):
    judge, server = serve(always(CLEAN), LocalBudget(Limits(max_cost=0.6)), latency=0.005, **PRICES)
    exhaust(judge)
    assert len(server.requests) == 40
    assert server.peak <= 6  # each holds about $0.10 until it is answered


def test_a_dropped_request_may_have_been_billed(serve):
    judge, server = serve(always(Fault(None)), LocalBudget(Limits(max_cost=0.25)), **PRICES)
    with pytest.raises(JudgeStopped, match=r"budget of \$0.25"):
        judge.judge(presenting())
    assert len(server.requests) == 2


def test_an_unpriced_estimate_is_unknown_and_not_zero():
    unpriced = estimate_requests(JudgeSpec("openai/m"), 10, 1000)
    priced = estimate_requests(JudgeSpec("openai/m", **PRICES), 10, 1000)
    assert (unpriced.cost, (priced + unpriced).cost, priced.cost) == (None, None, pytest.approx(0.6))
    assert "unknown" in unpriced.describe()


def test_a_large_remote_run_needs_a_limit():
    remote, local = JudgeSpec("openai/m"), JudgeSpec("openai/m", "http://127.0.0.1:1")
    require_limit(estimate_requests(remote, 2000, 1000), Limits())
    require_limit(estimate_requests(remote, 2001, 1000), Limits(max_requests=5))
    require_limit(estimate_requests(local, 2001, 1000), Limits())
    with pytest.raises(InputError, match="2,001 requests"):
        require_limit(estimate_requests(remote, 2001, 1000), Limits())


def test_a_reply_whose_length_the_server_does_not_count_is_charged_in_full(serve):
    uncounted = always(Reply(CLEAN.text, tokens_out=0))
    judge, server = serve(uncounted, LocalBudget(Limits(max_cost=0.5)), **PRICES)
    exhaust(judge)
    assert 0 < len(server.requests) < 10  # 500 tokens of reply cost $0.05


@pytest.mark.parametrize("usage", [None, [], "none", 0, {"prompt_tokens": "many", "input_tokens": None}])
def test_malformed_token_counts_do_not_cost_the_verdict(serve, usage):
    both = {"choices": [{"message": {"content": CLEAN.text}}], "content": [{"text": CLEAN.text}], "usage": usage}
    judge, _ = serve(always(Fault(200, raw=json.dumps(both).encode())))
    assert judge.judge(numbered(1)[0]).outcome == "judged"
